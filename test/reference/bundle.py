"""Checks a bundle with onnx.checker, and scores rows as a Python consumer would.

    python bundle.py BUNDLE ROWS.jsonl BATCH_SIZE...

Rows have text, start and end. For each batch size it prints a JSON line: each row's probabilities.
Tokenising and windows are those of examples/consumer.py, which this therefore tests.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import onnx

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "examples"))

from consumer import bundle, combine, session, windows

onnx.checker.check_model(str(bundle / "model.onnx"), full_check=True)
graph = onnx.load(bundle / "model.onnx", load_external_data=False).graph
assert {node.domain for node in graph.node} == {""}

# Entities whose windows are the same share a row of the batch.
masks_by_ids = defaultdict(list)
with Path(sys.argv[2]).open(encoding="utf-8") as lines:
    for index, row in enumerate(map(json.loads, lines)):
        for ids, mask in windows(row["text"], [(row["start"], row["end"])]):
            masks_by_ids[tuple(ids)].append((index, mask))
texts = list(masks_by_ids.items())

for size in map(int, sys.argv[3:]):
    results = defaultdict(list)
    for first in range(0, len(texts), size):
        batch = texts[first : first + size]
        tokens = max(len(ids) for ids, _ in batch)
        entities = max(len(masks) for _, masks in batch)
        input_ids = np.zeros((len(batch), tokens), np.int64)
        attention_mask = np.zeros_like(input_ids)
        entity_mask = np.zeros((len(batch), entities, tokens), np.int64)
        for text, (ids, masks) in enumerate(batch):
            input_ids[text, : len(ids)] = ids
            attention_mask[text, : len(ids)] = 1
            entity_mask[text, : len(masks), : len(ids)] = [mask for _, mask in masks]
        logits, probabilities, valid = session.run(
            ["logits", "probabilities", "valid"],
            {"input_ids": input_ids, "attention_mask": attention_mask, "entity_mask": entity_mask},
        )
        assert (valid == entity_mask.any(axis=2)).all()
        assert not probabilities[~valid].any()
        for text, (_, masks) in enumerate(batch):
            for entity, (index, _) in enumerate(masks):
                results[index].append(logits[text, entity])
    print(json.dumps([combine(np.array(results[index])) for index in sorted(results)]))
