"""Writes PyTorch's own ONNX export of the peer, for score.py, and prints one JSON object.

The graph serves the tuned and the sharing form alike. It is written with and without
onnxruntime.transformers' fusions, each is checked against PyTorch, and the quicker is kept.
"""

import argparse
import json
import os
import sys
import time
import warnings
from pathlib import Path

# Otherwise the runtime reports to its makers.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import torch
from onnxruntime.transformers.optimizer import optimize_model
from torch import Tensor, nn
from transformers import AttentionInterface

from rows import Category
from score import Inputs, Pass, model_inputs, onnx_engine
from scoring_model import Scorer

TOLERANCE = 1e-4
# A batch's texts, each as (tokens, entities).
TRACED = [(9, 1), (7, 2), (4, 2)]
CHECKED = [[(3, 1)], [(40, 3), (17, 1)], [(5, 1)] * 11, [(130, 2)]]
TIMED = [(36, 2), *[(32, 1)] * 7]
AXES = {
    "token_ids": {0: "rows", 1: "tokens"},
    "attention_mask": {0: "rows", 1: "tokens"},
    "row_of_entity": {0: "entities"},
    "categories": {0: "entities", 1: "tokens"},
    "probabilities": {0: "entities"},
}


def fusable_attention(
    _module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor,
    scaling: float,
    **_: object,
) -> tuple[Tensor, None]:
    """Divides where transformers multiplies, which the optimizer takes for part of the mask."""
    scores = query @ key.transpose(2, 3) / (1 / scaling) + attention_mask
    return (scores.softmax(dim=-1) @ value).transpose(1, 2), None


AttentionInterface.register("fusable", fusable_attention)


def random_batch(texts: list[tuple[int, int]]) -> Inputs:
    rng = np.random.default_rng(0)

    def categories(tokens: int) -> np.ndarray:
        return rng.permutation([Category.ENTITY, *rng.integers(Category.ENTITY, size=tokens - 1)])

    return model_inputs(
        [
            Pass(rng.integers(5, 100, tokens), {i: categories(tokens) for i in range(entities)})
            for tokens, entities in texts
        ]
    )


def as_tensors(batch: Inputs) -> tuple[Tensor, ...]:
    return tuple(map(torch.from_numpy, batch.values()))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--encoder", required=True, help="a name or a folder")
    parser.add_argument("--labels", type=int, default=3, help="how many")
    parser.add_argument("--out", type=Path, required=True, help="a new folder")
    args = parser.parse_args()
    args.out.mkdir(parents=True)
    plain, fused = (str(args.out / f"{name}.onnx") for name in ("plain", "fused"))

    scorer = Scorer(args.encoder, args.labels, "cpu", "fusable").requires_grad_(False)
    *inputs, output = AXES
    # The warnings are about shapes that tracing might fix, which the checks below would catch.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            scorer,
            as_tensors(random_batch(TRACED)),
            plain,
            input_names=inputs,
            output_names=[output],
            dynamic_axes=AXES,
            opset_version=17,
            dynamo=False,  # which would need onnxscript
        )
    config = scorer.model.encoder.config
    optimized = optimize_model(
        plain, "bert", config.num_attention_heads, config.hidden_size, None, 0
    )
    fusions = {
        op: count for op, count in optimized.get_fused_operator_statistics().items() if count
    }
    optimized.save_model_to_file(fused)
    del optimized

    engines = {file: onnx_engine(file) for file in (plain, fused)}
    batches = [random_batch(texts) for texts in CHECKED]
    expected = torch.cat([scorer(*as_tensors(batch)) for batch in batches]).numpy()
    difference = np.max([abs(engine(batches) - expected) for engine in engines.values()])
    if not difference <= TOLERANCE:
        sys.exit(f"The export's probabilities differ from PyTorch's by {difference}")

    seconds = dict.fromkeys(engines, float("inf"))
    for file in list(engines) * 4:
        started = time.perf_counter()
        engines[file]([random_batch(TIMED)])
        seconds[file] = min(seconds[file], time.perf_counter() - started)
    kept, dropped = sorted(seconds, key=seconds.__getitem__)
    Path(dropped).unlink()
    result = {
        "file": kept,
        "isFused": kept == fused,
        "fusions": fusions,
        "fusedSpeedUp": seconds[plain] / seconds[fused],
        "largestDifference": float(difference),
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
