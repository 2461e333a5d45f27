"""Scores entities with a bundle: python consumer.py BUNDLE TEXT ENTITY..."""

import json
import os
import re
import sys
from pathlib import Path

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import numpy as np
import onnxruntime
from tokenizers import Tokenizer  # "tokenizers<1", as version 1.0 gives no offsets

bundle = Path(sys.argv[1])
manifest = json.loads((bundle / "manifest.json").read_text(encoding="utf-8"))
tokenizer = Tokenizer.from_file(str(bundle / "tokenizer.json"))
session = onnxruntime.InferenceSession(str(bundle / "model.onnx"))
# Anywhere but inside "Fordham" or "AT&T". Thai and East Asian scripts have no word boundaries.
EDGE = r"(?!(?<=L)&?L|(?<=L&)L)".replace("L", r"[^\W_\u0e00-\u0e7f\u3005-\ud7ff]")


def windows(text: str, spans: list[tuple[int, int]]) -> list[tuple[list[int], list[int]]]:
    """Each window's token ids, and its mask of the mentions. Offsets count code points."""
    encoding, room = tokenizer.encode(text), manifest["maxLength"] - 2
    (first, *ids, last), offsets = encoding.ids, encoding.offsets[1:-1]
    marks = [[int(left < end and start < right) for left, right in offsets] for start, end in spans]
    edge = int(manifest["wholeText"])
    marks = [[1] * len(ids)] if edge else marks
    starts = [
        mark.index(1) - max(0, (room - size) // 2) + min(done, max(0, size - room))
        for mark, size in zip(marks, map(sum, marks), strict=True)
        for done in range(0, size, room)
    ]
    skips = {max(0, min(start, len(ids) - room)) for start in starts}
    mask = [max(column) for column in zip(*marks, strict=True)]
    return [
        ([first, *ids[at : at + room], last], [edge, *mask[at : at + room], edge]) for at in skips
    ]


def combine(logits: np.ndarray) -> list[float]:
    """Probabilities from a row of logits for each window. One with no news counts for less."""
    weights = [0.1 if manifest["labels"][row.argmax()] == "neutral" else 1 for row in logits]
    powers = np.exp(np.average(logits - logits.max(), axis=0, weights=weights))
    return (powers / powers.sum()).tolist()


def logits_of(ids: list[int], mask: list[int]) -> np.ndarray:
    inputs = {"input_ids": [ids], "attention_mask": [[1] * len(ids)], "entity_mask": [[mask]]}
    return session.run(["logits"], inputs)[0][0, 0]


if __name__ == "__main__":
    for entity in sys.argv[3:]:
        spans = [hit.span() for hit in re.finditer(EDGE + re.escape(entity) + EDGE, sys.argv[2])]
        found = windows(sys.argv[2], spans or sys.exit(f'"{entity}" is not in the text'))
        probabilities = combine(np.array([logits_of(*window) for window in found]))
        print(json.dumps(dict(zip(manifest["labels"], probabilities, strict=True), entity=entity)))
