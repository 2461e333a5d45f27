"""The usual way to do this task: transformers' classifier, fine-tuned on (text, entity) pairs.

Rows without an entity are whole texts. The recipe is the standard one: shuffled batches, AdamW,
clipping, 10% of warm-up and linear decay. Validation macro-F1 chooses each run's epoch, and on the
first seed the learning rate. Only then is the test file scored.

It prints one JSON object, and writes each seed's test predictions to OUT/seed-N.jsonl.
`trainingSeconds` is that of one run, with its validation after each epoch.
"""

import argparse
import json
import math
import random
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from sklearn.metrics import f1_score
from torch import Tensor, nn
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    get_linear_schedule_with_warmup,
)

from batching import passes_by_length
from model import quieten_transformers
from rows import Row, json_lines, read_rows
from tuning import DTYPES, TunedAdamW, additive_mask, quicken_dropout, training_attention

WARMUP_SHARE = 0.1
SCORING_BATCH_SIZE = 32

Scores = dict[str, float | None]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    for part in ("train", "validation", "test"):
        add(f"--{part}", type=Path, required=True, help="a file from `bert-dca data split`")
    add("--out", type=Path, required=True, help="a new or empty folder for the predictions")
    add("--encoder", default="google-bert/bert-base-uncased", help="a name or a folder")
    add("--epochs", type=int, default=5)
    add("--max-steps", type=int, help="stop after this many steps")
    add("--learning-rates", type=float, nargs="+", default=[2e-5, 5e-5])
    add("--seeds", type=int, nargs="+", default=[0, 1, 2])
    add("--batch-size", type=int, default=32, help="pairs a step")
    add("--max-length", type=int, default=256, help="tokens; a longer text loses its end")
    add("--device", type=torch.device, default="cpu")
    add("--precision", choices=list(DTYPES), default="bf16")
    args = parser.parse_args()
    if any(args.out.glob("*")):
        parser.error(f"{args.out} is not empty; choose another --out")
    return args


class Classifier(nn.Module):
    def __init__(self, args: argparse.Namespace, labels: list[str]) -> None:
        super().__init__()
        self.labels, self.max_length = labels, args.max_length
        self.tokenizer = AutoTokenizer.from_pretrained(args.encoder)
        self.network = AutoModelForSequenceClassification.from_pretrained(
            args.encoder,
            num_labels=len(labels),
            attn_implementation=training_attention(args.device),
            dtype=torch.float32,
        ).to(args.device)
        quicken_dropout(self.network, args.device)
        self.working_type = torch.float32

    def lower_precision(self, dtype: torch.dtype) -> None:
        """Embedding tables stay in fp32: a row's gradient is a long sum."""
        self.working_type, base = dtype, self.network.base_model
        for module in [*self.network.children(), *base.children()]:
            if module not in (base, base.embeddings):
                module.to(dtype)
        base.embeddings.register_forward_hook(lambda _module, _inputs, output: output.to(dtype))

    def tokenize(self, rows: Sequence[Row]) -> list[dict[str, list[int]]]:
        settings = {"truncation": "only_first", "max_length": self.max_length}
        return [self.tokenizer(row["text"], row.get("entity"), **settings) for row in rows]

    def forward(self, pairs: list[dict[str, list[int]]]) -> Tensor:
        inputs = self.tokenizer.pad(pairs, return_tensors="pt").to(self.network.device)
        inputs["attention_mask"] = additive_mask(inputs["attention_mask"] == 1, self.working_type)
        return self.network(**inputs).logits.float()

    @torch.inference_mode()
    def predict(self, rows: Sequence[Row]) -> list[str]:
        self.eval()
        pairs = self.tokenize(rows)
        order = sorted(range(len(rows)), key=lambda row: len(pairs[row]["input_ids"]))
        found: dict[int, int] = {}
        for start in range(0, len(rows), SCORING_BATCH_SIZE):
            batch = order[start : start + SCORING_BATCH_SIZE]
            logits = self([pairs[row] for row in batch])
            found.update(zip(batch, logits.argmax(dim=1).tolist(), strict=True))
        return [self.labels[found[row]] for row in range(len(rows))]


class Run(NamedTuple):
    model: Classifier  # at its best epoch
    learning_rate: float
    epoch: int
    validation: Scores
    seconds: float


def score(rows: Sequence[Row], predictions: Sequence[str]) -> Scores:
    labels_of: dict[str, set[str]] = {}
    for row in rows:
        labels_of.setdefault(row["text"], set()).add(row["label"])

    def macro_f1(least_labels: int) -> float | None:
        kept = [
            (row["label"], prediction)
            for row, prediction in zip(rows, predictions, strict=True)
            if len(labels_of[row["text"]]) >= least_labels
        ]
        return f1_score(*zip(*kept, strict=True), average="macro") if kept else None

    return {"macroF1": macro_f1(1), "conflictingMacroF1": macro_f1(2)}


def fine_tune(args: argparse.Namespace, learning_rate: float, seed: int) -> Run:
    torch.manual_seed(seed)
    rng = random.Random(seed)
    rows, validation = read_rows(args.train), read_rows(args.validation)
    model = Classifier(args, sorted({row["label"] for row in rows}))
    started = time.perf_counter()
    pairs = model.tokenize(rows)
    lengths = [len(pair["input_ids"]) for pair in pairs]
    labels = torch.tensor([model.labels.index(row["label"]) for row in rows], device=args.device)

    starts = range(0, len(rows), args.batch_size)
    steps = min(args.epochs * len(starts), args.max_steps or math.inf)
    adamw = TunedAdamW(model, args.precision, learning_rate)
    schedule = get_linear_schedule_with_warmup(adamw.optimizer, int(WARMUP_SHARE * steps), steps)
    best, best_weights = None, {}
    for epoch in range(math.ceil(steps / len(starts))):
        model.train()
        order = rng.sample(range(len(rows)), len(rows))
        for start in starts[: steps - epoch * len(starts)]:
            batch = order[start : start + args.batch_size]
            # Batches stay random, since grouping them by length would change what is learnt.
            for part in passes_by_length(batch, lengths) if labels.is_cpu else [batch]:
                logits = model([pairs[row] for row in part])
                (F.cross_entropy(logits, labels[part], reduction="sum") / len(batch)).backward()
            adamw.step()
            schedule.step()
        scores = score(validation, model.predict(validation))
        print(f"Seed {seed}, rate {learning_rate}, epoch {epoch + 1}: {scores}", file=sys.stderr)
        if best is None or scores["macroF1"] > best.validation["macroF1"]:
            best = Run(model, learning_rate, epoch + 1, scores, 0)
            best_weights = {name: value.clone() for name, value in model.state_dict().items()}
    model.load_state_dict(best_weights)
    return best._replace(seconds=time.perf_counter() - started)


def test(args: argparse.Namespace, run: Run, seed: int) -> dict[str, Any]:
    rows = read_rows(args.test)
    predictions = run.model.predict(rows)
    lines = json_lines(
        {key: row[key] for key in ("text", "entity", "start", "end") if key in row}
        | {"prediction": prediction}
        for row, prediction in zip(rows, predictions, strict=True)
    )
    (args.out / f"seed-{seed}.jsonl").write_text(lines, encoding="utf-8")
    result = {
        "seed": seed,
        "bestEpoch": run.epoch,
        "validation": run.validation,
        "test": score(rows, predictions),
        "trainingSeconds": run.seconds,
    }
    # An interrupted job still leaves its finished seeds.
    print(json.dumps(result), file=sys.stderr)
    return result


def mean_of(results: list[Any]) -> Any:  # noqa: ANN401
    if isinstance(results[0], dict):
        return {key: mean_of([result[key] for result in results]) for key in results[0]}
    return None if results[0] is None else fmean(results)


def main() -> None:
    args = parse_arguments()
    quieten_transformers()
    # A missing test file should not wait for the training to end.
    read_rows(args.test)
    args.out.mkdir(parents=True, exist_ok=True)

    first, *others = args.seeds
    trials = [fine_tune(args, rate, first) for rate in args.learning_rates]
    chosen = max(trials, key=lambda run: run.validation["macroF1"])
    seeds = [test(args, chosen, first)]
    seeds += [test(args, fine_tune(args, chosen.learning_rate, seed), seed) for seed in others]
    mean = mean_of(seeds)
    result = {
        "encoder": args.encoder,
        "epochs": args.epochs,
        "precision": args.precision,
        "learningRate": chosen.learning_rate,
        "trials": [{"learningRate": run.learning_rate, **run.validation} for run in trials],
        "seeds": seeds,
        "mean": {key: mean[key] for key in ("validation", "test", "trainingSeconds")},
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
