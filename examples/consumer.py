"""Scores entities with a bundle: python consumer.py BUNDLE TEXT ENTITY..."""

import json
import os
import re
import sys
from pathlib import Path

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime
from tokenizers import Tokenizer  # "tokenizers<1", as version 1.0 gives no offsets

bundle = Path(sys.argv[1])
manifest = json.loads((bundle / "manifest.json").read_text(encoding="utf-8"))
tokenizer = Tokenizer.from_file(str(bundle / "tokenizer.json"))
session = onnxruntime.InferenceSession(str(bundle / "model.onnx"))
# Anywhere but inside "Fordham" or "AT&T". Thai and East Asian scripts have no word boundaries.
EDGE = r"(?!(?<=L)&?L|(?<=L&)L)".replace("L", r"[^\W_\u0e00-\u0e7f\u3005-\ud7ff]")


def prepare(text: str, spans: list[tuple[int, int]]) -> tuple[list[int], list[int]]:
    """The token ids, and the mask of an entity's mentions. Offsets count code points."""
    encoding, room = tokenizer.encode(text), manifest["maxLength"] - 2
    (first, *ids, last), offsets = encoding.ids, encoding.offsets[1:-1]
    if manifest["wholeText"]:
        return [first, *ids[:room], last], [1] * (len(ids[:room]) + 2)
    marks = [[int(left < end and start < right) for left, right in offsets] for start, end in spans]
    skip = max(0, min(marks[0].index(1) - max(0, (room - sum(marks[0])) // 2), len(ids) - room))
    mask = [max(column) for column in zip(*marks, strict=True)]
    return [first, *ids[skip : skip + room], last], [0, *mask[skip : skip + room], 0]


if __name__ == "__main__":
    for entity in sys.argv[3:]:
        spans = [hit.span() for hit in re.finditer(EDGE + re.escape(entity) + EDGE, sys.argv[2])]
        ids, mask = prepare(sys.argv[2], spans or sys.exit(f'"{entity}" is not in the text'))
        inputs = {"input_ids": [ids], "attention_mask": [[1] * len(ids)], "entity_mask": [[mask]]}
        probabilities = session.run(["probabilities"], inputs)[0][0, 0].tolist()
        print(json.dumps(dict(zip(manifest["labels"], probabilities, strict=True), entity=entity)))
