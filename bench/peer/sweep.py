"""Trains the tuned PyTorch BERT-DCA on a frozen encoder for each λ and seed, and prints JSON.

A cell validates after each epoch and scores the test rows with its best weights. With --cache,
the encoder reads each text once for all cells, and a text's entities share its states.
"""

import argparse
import json
import random
from pathlib import Path

import torch
import transformers
from torch import Tensor
from torch.nn.utils import get_total_norm
from torch.nn.utils.rnn import pad_sequence

from batching import Examples, split_epoch
from data import Batch, Featurizer, collate
from model import BertDca, compute_losses
from train import CLIP_NORM, WEIGHT_DECAY, target_spans
from tuning import MasterWeights, ReversingBiGru, TunedBertDca, keep_freed_memory

HEAD_LEARNING_RATE = 1e-3
SCORING_BATCH = 64


class Head(TunedBertDca):
    """Takes the encoder's output as `states`, and leaves the encoder as it is."""

    states: Tensor

    def __init__(self, frozen: TunedBertDca, label_count: int) -> None:
        BertDca.__init__(self, frozen.encoder, label_count)
        self.semantic.gru = ReversingBiGru(self.semantic.gru)
        self.encoder = torch.nn.ModuleDict({"encoder": torch.nn.Identity()})

    def encode(self, batch: Batch) -> Tensor:
        return self.states


def in_batches(examples: Examples) -> list[Examples]:
    ordered = sorted(examples, key=lambda example: (len(example.token_ids), example.text))
    return [ordered[at : at + SCORING_BATCH] for at in range(0, len(ordered), SCORING_BATCH)]


class Sweep:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.dtype = torch.bfloat16 if args.precision == "bf16" else torch.float32
        tokenizer = transformers.AutoTokenizer.from_pretrained(args.encoder)
        featurize = Featurizer(tokenizer, json.loads(args.lexicon.read_bytes()), "normalized")
        rows = {}
        for part in ("train", "validation", "test"):
            with (args.parts / f"{part}.jsonl").open(encoding="utf-8") as lines:
                rows[part] = [json.loads(line) for line in lines]
        self.labels = sorted({row["label"] for row in rows["train"]})
        self.parts = {
            part: [
                featurize(r["text"], target_spans(r), self.labels.index(r["label"])) for r in own
            ]
            for part, own in rows.items()
        }
        self.frozen = TunedBertDca(args.encoder, len(self.labels), args.device).to(args.device)
        self.frozen.eval().requires_grad_(False).lower_precision(self.dtype)
        self.cache: dict[str, Tensor] = {}
        if args.cache:
            texts = {example.text: example for own in self.parts.values() for example in own}
            for examples in in_batches(list(texts.values())):
                states = self.frozen.encode(collate(examples).to(args.device))
                for example, padded in zip(examples, states, strict=True):
                    self.cache[example.text] = padded[: len(example.token_ids)]

    def feed(self, head: Head, examples: Examples) -> Batch:
        batch = collate(examples, share_texts=self.args.cache).to(self.args.device)
        if self.args.cache:
            texts = dict.fromkeys(example.text for example in examples)
            head.states = pad_sequence([self.cache[text] for text in texts], batch_first=True)
        else:
            head.states = self.frozen.encode(batch)
        return batch

    @torch.no_grad()
    def macro_f1(self, head: Head, part: str) -> float:
        head.eval()
        count = len(self.labels)
        pairs = []
        for examples in in_batches(self.parts[part]):
            batch = self.feed(head, examples)
            pairs.append(batch.labels * count + head(batch).logits.argmax(1))
        confusion = torch.cat(pairs).bincount(minlength=count * count).view(count, count)
        return (2 * confusion.diag() / (confusion.sum(0) + confusion.sum(1))).nanmean().item()

    def run_cell(self, dictionary_weight: float, seed: int) -> float:
        args, rng = self.args, random.Random(seed)
        torch.manual_seed(seed)
        head = Head(self.frozen, len(self.labels)).to(args.device)
        weights = MasterWeights(head, self.dtype)
        groups = weights.attach(head.weight_decay_groups(WEIGHT_DECAY))
        optimizer = torch.optim.AdamW(groups, lr=HEAD_LEARNING_RATE, fused=True)
        trained = [parameter for group in groups for parameter in group["params"]]
        steps = args.epochs * (len(self.parts["train"]) // args.batch_size)
        schedule = transformers.get_linear_schedule_with_warmup(optimizer, steps // 10, steps)

        best_score, best = -1.0, {}
        for _ in range(args.epochs):
            head.train()
            batches = split_epoch(self.parts["train"], args.batch_size, rng, by_length=True)
            for examples in rng.sample(batches, len(batches)):
                batch = self.feed(head, examples)
                compute_losses(head(batch), batch, dictionary_weight).total.backward()
                weights.collect_gradients()
                norm = get_total_norm([parameter.grad for parameter in trained], foreach=True)
                optimizer.grad_scale = (norm / CLIP_NORM).clamp(min=1)
                optimizer.step()
                schedule.step()
                weights.refresh_model()
                head.zero_grad()
            if (score := self.macro_f1(head, "validation")) > best_score:
                best_score = score
                best = {name: value.clone() for name, value in head.state_dict().items()}
        head.load_state_dict(best)
        return self.macro_f1(head, "test")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--parts", type=Path, required=True, help="the folder that `data split` wrote")
    add("--lexicon", type=Path, required=True)
    add("--encoder", required=True)
    add("--lambdas", type=float, nargs="+", required=True)
    add("--seeds", type=int, nargs="+", required=True)
    add("--epochs", type=int, required=True)
    add("--batch-size", type=int, required=True)
    add("--device", type=torch.device, required=True)
    add("--precision", choices=["bf16", "fp32"], required=True)
    add("--cache", action="store_true")
    args = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    keep_freed_memory()
    torch.backends.cuda.enable_cudnn_sdp(False)

    sweep = Sweep(args)
    scores = [sweep.run_cell(weight, seed) for seed in args.seeds for weight in args.lambdas]
    print(json.dumps({"testMacroF1": scores}))


if __name__ == "__main__":
    main()
