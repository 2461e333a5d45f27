"""Trains every weight of the `sharing` peer to the end, scores the test rows, and prints JSON.

It validates after each epoch and keeps the best weights.
"""

import argparse
import json
import random
from collections.abc import Callable
from pathlib import Path

import torch
import transformers

from batching import Examples, split_epoch
from data import Batch, Featurizer, collate
from model import BertDca, compute_losses, quieten_transformers
from rows import read_rows, target_spans
from tuning import TunedAdamW, TunedBertDca

HEAD_LEARNING_RATE = 1e-3
SCORING_BATCH = 64

Feed = Callable[[Examples], Batch]


def in_batches(examples: Examples) -> list[Examples]:
    ordered = sorted(examples, key=lambda example: (len(example.token_ids), example.text))
    return [ordered[at : at + SCORING_BATCH] for at in range(0, len(ordered), SCORING_BATCH)]


def common_arguments(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("--parts", type=Path, required=True, help="the folder that `data split` wrote")
    add("--lexicon", type=Path, required=True)
    add("--encoder", required=True)
    add("--epochs", type=int, required=True)
    add("--batch-size", type=int, required=True)
    add("--device", type=torch.device, required=True)
    add("--precision", choices=["bf16", "fp32"], required=True)
    return parser


class Task:
    """The three parts of a split, and the training loop over them."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        # A byte-level tokenizer has other tokens for a word after a space, or with a capital.
        lexicon = {
            kind: [space + form for w in words for form in (w, w.title()) for space in ("", " ")]
            for kind, words in json.loads(args.lexicon.read_bytes()).items()
            if isinstance(words, list)
        }
        tokenizer = transformers.AutoTokenizer.from_pretrained(args.encoder)
        featurize = Featurizer(tokenizer, lexicon, "normalized")
        rows = {
            part: read_rows(args.parts / f"{part}.jsonl")
            for part in ("train", "validation", "test")
        }
        self.labels = sorted({row["label"] for row in rows["train"]})
        self.parts = {
            part: [
                featurize(r["text"], target_spans(r), self.labels.index(r["label"])) for r in own
            ]
            for part, own in rows.items()
        }

    @torch.no_grad()
    def macro_f1(self, model: BertDca, feed: Feed, part: str) -> float:
        model.eval()
        count = len(self.labels)
        pairs = []
        for examples in in_batches(self.parts[part]):
            batch = feed(examples)
            pairs.append(batch.labels * count + model(batch).logits.argmax(1))
        confusion = torch.cat(pairs).bincount(minlength=count * count).view(count, count)
        return (2 * confusion.diag() / (confusion.sum(0) + confusion.sum(1))).nanmean().item()

    def fit(
        self, model: BertDca, adamw: TunedAdamW, feed: Feed, dictionary_weight: float, seed: int
    ) -> float:
        """The test macro-F1 of the best epoch."""
        args, rng = self.args, random.Random(seed)
        steps = args.epochs * (len(self.parts["train"]) // args.batch_size)
        schedule = transformers.get_linear_schedule_with_warmup(adamw.optimizer, steps // 10, steps)
        best_score, best = -1.0, {}
        for _ in range(args.epochs):
            model.train()
            batches = split_epoch(self.parts["train"], args.batch_size, rng, by_length=True)
            for examples in rng.sample(batches, len(batches)):
                batch = feed(examples)
                compute_losses(model(batch), batch, dictionary_weight).total.backward()
                adamw.step()
                schedule.step()
            if (score := self.macro_f1(model, feed, "validation")) > best_score:
                best_score = score
                best = {name: value.clone() for name, value in model.state_dict().items()}
        model.load_state_dict(best)
        return self.macro_f1(model, feed, "test")


def main() -> None:
    parser = common_arguments(__doc__)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--learning-rate", type=float, default=4e-5, help="the encoder's")
    parser.add_argument("--dictionary-weight", type=float, default=0.1)
    args = parser.parse_args()
    quieten_transformers()
    torch.manual_seed(args.seed)

    task = Task(args)
    model = TunedBertDca(args.encoder, len(task.labels), args.device).to(args.device)
    adamw = TunedAdamW(model, args.precision, args.learning_rate, head_rate=HEAD_LEARNING_RATE)

    def feed(examples: Examples) -> Batch:
        return collate(examples, share_texts=True).to(args.device)

    score = task.fit(model, adamw, feed, args.dictionary_weight, args.seed)
    print(json.dumps({"testMacroF1": score}))


if __name__ == "__main__":
    main()
