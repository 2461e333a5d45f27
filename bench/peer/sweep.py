"""Trains the tuned PyTorch BERT-DCA on a frozen encoder for each λ and seed, and prints JSON.

A cell validates after each epoch and scores the test rows with its best weights. With --cache,
the encoder reads each text once for all cells, and a text's entities share its states.
"""

import argparse
import json

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from batching import Examples
from data import Batch, collate
from fit import HEAD_LEARNING_RATE, Task, common_arguments, in_batches
from model import BertDca, quieten_transformers
from tuning import DTYPES, ReversingBiGru, TunedAdamW, TunedBertDca, keep_freed_memory


class Head(TunedBertDca):
    """Takes the encoder's output as `states`, and leaves the encoder as it is."""

    states: Tensor

    def __init__(self, frozen: TunedBertDca, label_count: int) -> None:
        BertDca.__init__(self, frozen.encoder, label_count)
        self.semantic.gru = ReversingBiGru(self.semantic.gru)
        self.encoder = torch.nn.ModuleDict({"encoder": torch.nn.Identity()})

    def encode(self, batch: Batch) -> Tensor:
        return self.states


class Sweep(Task):
    def __init__(self, args: argparse.Namespace) -> None:
        super().__init__(args)
        self.frozen = TunedBertDca(args.encoder, len(self.labels), args.device).to(args.device)
        self.frozen.eval().requires_grad_(False).lower_precision(DTYPES[args.precision])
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

    def run_cell(self, dictionary_weight: float, seed: int) -> float:
        torch.manual_seed(seed)
        head = Head(self.frozen, len(self.labels)).to(self.args.device)
        adamw = TunedAdamW(head, self.args.precision, HEAD_LEARNING_RATE)
        return self.fit(head, adamw, lambda rows: self.feed(head, rows), dictionary_weight, seed)


def main() -> None:
    parser = common_arguments(__doc__)
    parser.add_argument("--lambdas", type=float, nargs="+", required=True)
    parser.add_argument("--seeds", type=int, nargs="+", required=True)
    parser.add_argument("--cache", action="store_true")
    args = parser.parse_args()
    quieten_transformers()
    keep_freed_memory()
    torch.backends.cuda.enable_cudnn_sdp(False)

    sweep = Sweep(args)
    scores = [sweep.run_cell(weight, seed) for seed in args.seeds for weight in args.lambdas]
    print(json.dumps({"testMacroF1": scores}))


if __name__ == "__main__":
    main()
