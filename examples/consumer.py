"""Scores entities with a bundle: python consumer.py BUNDLE TEXT ENTITY..."""

# pip install onnxruntime "tokenizers<1", as version 1.0 gives no offsets
import json
import sys
from pathlib import Path

import onnxruntime
from tokenizers import Tokenizer

bundle = Path(sys.argv[1])
manifest = json.loads((bundle / "manifest.json").read_text(encoding="utf-8"))
tokenizer = Tokenizer.from_file(str(bundle / "tokenizer.json"))
session = onnxruntime.InferenceSession(str(bundle / "model.onnx"))


def prepare(text: str, start: int, end: int) -> tuple[list[int], list[int]]:
    """The token ids and the entity's mask. Offsets count code points, as Python does."""
    encoding = tokenizer.encode(text)
    first, *ids, last = encoding.ids
    mask = [int(left < end and start < right) for left, right in encoding.offsets[1:-1]]
    room = manifest["maxLength"] - 2
    if manifest["wholeText"]:
        return [first, *ids[:room], last], [1] * (len(ids[:room]) + 2)
    skip = max(0, min(mask.index(1) - max(0, (room - sum(mask)) // 2), len(ids) - room))
    return [first, *ids[skip : skip + room], last], [0, *mask[skip : skip + room], 0]


def score(text: str, start: int, end: int) -> dict[str, float]:
    ids, mask = prepare(text, start, end)
    inputs = {"input_ids": [ids], "attention_mask": [[1] * len(ids)], "entity_mask": [[mask]]}
    (probabilities,) = session.run(["probabilities"], inputs)
    return dict(zip(manifest["labels"], probabilities[0, 0].tolist(), strict=True))


if __name__ == "__main__":
    for entity in sys.argv[3:]:
        place = sys.argv[2].index(entity)
        print(json.dumps({"entity": entity, **score(sys.argv[2], place, place + len(entity))}))
