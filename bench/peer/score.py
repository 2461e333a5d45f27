"""Scores rows with the PyTorch BERT-DCA or its ONNX export, from raw text to probabilities.

With --data it prints a JSON line for each row, as `bert-dca predict` does. Without, it reads a JSON
list of rows from each line of its input, and prints the seconds that scoring them took.
"""

import argparse
import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from rows import Category, Dictionary, Row, json_lines, read_rows, target_spans, target_tokens

# Padded tokens a batch: on a CPU, the quickest of those tried with BERT-base.
BATCH_TOKENS = {"cpu": 1024, "onnx": 512, "cuda": 16384}

Inputs = dict[str, np.ndarray]
Engine = Callable[[list[Inputs]], np.ndarray]  # the probabilities of all the batches' entities


class Pass(NamedTuple):
    """One row of the encoder's input."""

    ids: list[int]
    categories: dict[int, np.ndarray]  # of the tokens, for each input row that it serves


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--run", type=Path, required=True, help="gives the tokenizer, dictionary and labels")
    model = parser.add_mutually_exclusive_group(required=True).add_argument
    model("--encoder", help="a name or a folder, to run in PyTorch")
    model("--onnx", help="a file from export.py, to run in ONNX Runtime")
    add("--form", choices=["tuned", "sharing"], required=True)
    add("--data", type=Path, help="JSON Lines: text, entity, start?, end?")
    add("--batch-tokens", type=int, help="padded tokens a batch")
    add("--device", choices=["cpu", "cuda"], default="cpu", help="PyTorch's")
    add("--precision", choices=["bf16", "fp32"], default="bf16", help="PyTorch's")
    args = parser.parse_args()
    args.batch_tokens = args.batch_tokens or BATCH_TOKENS["onnx" if args.onnx else args.device]
    return args


def onnx_engine(file: str) -> Engine:
    # Otherwise the runtime reports to its makers.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    # As in the product; 0 is the runtime's own choice.
    options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS", 0))
    session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    return lambda batches: np.concatenate([session.run(None, batch)[0] for batch in batches])


def padded(rows: list) -> np.ndarray:
    matrix = np.zeros((len(rows), max(map(len, rows))), np.int64)
    for target, row in zip(matrix, rows, strict=True):
        target[: len(row)] = row
    return matrix


def model_inputs(passes: list[Pass]) -> Inputs:
    return {
        "token_ids": padded([ids for ids, _ in passes]),
        "attention_mask": padded([[1] * len(ids) for ids, _ in passes]),
        "row_of_entity": np.repeat(range(len(passes)), [len(p.categories) for p in passes]),
        "categories": padded([row for p in passes for row in p.categories.values()]),
    }


def batches_of(passes: list[Pass], tokens: int) -> Iterator[list[Pass]]:
    """`passes` go from long to short."""
    start = 0
    while start < len(passes):
        size = max(1, tokens // len(passes[start].ids))
        yield passes[start : start + size]
        start += size


class Predictor:
    def __init__(self, args: argparse.Namespace) -> None:
        record, lexicon = (
            json.loads((args.run / name).read_bytes()) for name in ("run.json", "lexicon.json")
        )
        self.labels, self.max_length = record["labels"], record["maxLength"]
        self.share_texts, self.batch_tokens = args.form == "sharing", args.batch_tokens
        self.tokenizer = Tokenizer.from_file(str(args.run / "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.dictionary = Dictionary(self.tokenizer, lexicon)
        if args.onnx:
            self.engine = onnx_engine(args.onnx)
        else:
            # Importing PyTorch takes seconds, which the ONNX peers should not pay.
            from scoring_model import TorchEngine

            settings = (args.device, args.precision, args.batch_tokens)
            self.engine = TorchEngine(args.encoder, len(self.labels), *settings)

    def passes(self, rows: list[Row]) -> Iterator[Pass]:
        """Even the tuned peer tokenises and matches each text only once."""
        rows_of: dict[str, list[int]] = {}
        for index, row in enumerate(rows):
            rows_of.setdefault(row["text"], []).append(index)
        for text, encoding in zip(rows_of, self.tokenizer.encode_batch(list(rows_of)), strict=True):
            ids, offsets = encoding.ids, encoding.offsets
            matched = np.zeros(len(ids), np.int64)
            for token, match in self.dictionary.find_owners(ids, encoding.word_ids).items():
                matched[token] = match.category
            passes: dict[tuple[int, int], Pass] = {}
            for index in rows_of[text]:
                target = target_tokens(text, offsets, target_spans(rows[index]))
                categories = matched.copy()
                categories[target] = Category.ENTITY
                # A long text gives a window around the target.
                start = max(0, min(target[0] - self.max_length // 2, len(ids) - self.max_length))
                window = slice(start, start + self.max_length)
                key = (start, 0 if self.share_texts else index)
                passes.setdefault(key, Pass(ids[window], {})).categories[index] = categories[window]
            yield from passes.values()

    def __call__(self, rows: list[Row]) -> list[Row]:
        passes = sorted(self.passes(rows), key=lambda each: -len(each.ids))
        found = self.engine([model_inputs(b) for b in batches_of(passes, self.batch_tokens)])
        found = found[np.argsort([index for each in passes for index in each.categories])]
        return [
            row
            | {
                "prediction": self.labels[values.index(max(values))],
                "probabilities": dict(zip(self.labels, values, strict=True)),
            }
            for row, values in zip(rows, found.tolist(), strict=True)
        ]


def main() -> None:
    args = parse_arguments()
    predict = Predictor(args)
    if args.data:
        sys.stdout.write(json_lines(predict(read_rows(args.data))))
        return
    for line in sys.stdin:
        rows = json.loads(line)
        started = time.perf_counter()
        predict(rows)
        print(time.perf_counter() - started, flush=True)


if __name__ == "__main__":
    main()
