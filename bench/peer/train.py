"""Times training steps of the PyTorch BERT-DCA, and prints one JSON object.

default  shuffled batches padded to their longest text, a row for each entity, stock AdamW
tuned    batches grouped by length, bf16 working weights, fused AdamW, and all of tuning.py
sharing  tuned, and the entities of a text share one encoder pass
"""

import argparse
import json
import random
import resource
import sys
import time
from pathlib import Path
from statistics import fmean

import torch
import transformers
from torch import Tensor
from torch.fx.experimental import _config as shape_config
from torch.nn.utils import clip_grad_norm_

from adapters import add_adapters
from batching import Examples, padded_tokens, representative_sample, split_epoch
from data import Batch, Example, Featurizer, collate
from graphs import Step, graphed
from model import BertDca, compute_losses, load_encoder, quieten_transformers
from rows import read_rows, target_spans
from tuning import CLIP_NORM, DTYPES, WEIGHT_DECAY, TunedAdamW, TunedBertDca

DICTIONARY_WEIGHT = 0.1
LEARNING_RATE = 2e-5


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--form", choices=["default", "tuned", "sharing"], required=True)
    add("--data", type=Path, required=True, help="JSON Lines: text, entity, start?, end?, label")
    add("--lexicon", type=Path, required=True, help="JSON: positive, negative and neutral lists")
    add("--encoder", default="google-bert/bert-base-uncased", help="a name or a folder")
    add("--batch-size", type=int, default=32, help="labelled entities a step")
    add("--steps", type=int, default=15, help="all steps, the warm-up included")
    add("--warmup", type=int, default=2, help="steps that are not timed")
    add("--seed", type=int, default=0)
    add("--device", type=torch.device, default="cpu")
    add("--precision", choices=["bf16", "fp32"], help="default: fp32 for that form, else bf16")
    add("--compile", action="store_true", help="torch.compile the encoder's layers")
    add("--adapters", type=int, default=0, help="the rank of LoRA on a frozen encoder")
    add("--graphs", action="store_true", help="replay each step as a CUDA graph")
    args = parser.parse_args()
    if not 0 <= args.warmup < args.steps:
        parser.error("--steps includes --warmup, so it must be larger")
    args.precision = args.precision or ("fp32" if args.form == "default" else "bf16")
    return args


def read_examples(args: argparse.Namespace) -> tuple[list[Example], list[str]]:
    """The examples and the label names."""
    rows = read_rows(args.data)
    if len(rows) < args.batch_size:
        sys.exit(f"{args.data} has {len(rows)} rows, fewer than one batch of {args.batch_size}")
    labels = sorted({row["label"] for row in rows})
    lexicon = json.loads(args.lexicon.read_text(encoding="utf-8"))
    tokenizer = transformers.AutoTokenizer.from_pretrained(args.encoder)
    featurize = Featurizer(tokenizer, lexicon, "normalized")
    return [featurize(r["text"], target_spans(r), labels.index(r["label"])) for r in rows], labels


def plan_batches(
    examples: Examples, args: argparse.Namespace
) -> tuple[list[Examples], list[Examples]]:
    """The warm-up's batches, and the timed ones."""
    rng = random.Random(args.seed)
    epoch = split_epoch(examples, args.batch_size, rng, by_length=args.form != "default")
    costs = [padded_tokens(batch, share_texts=args.form == "sharing") for batch in epoch]
    timed = representative_sample(costs, args.steps - args.warmup)
    rng.shuffle(timed)
    # The largest batch grows the heap, a cost that a whole run pays only once.
    largest = max(timed, key=costs.__getitem__)
    warmup = [largest, *rng.choices(range(len(epoch)), k=args.warmup)][: args.warmup]
    # A GPU's libraries prepare kernels for each new shape, so there every batch is seen first.
    if args.device.type == "cuda":
        warmup += sorted(set(timed), key=costs.__getitem__, reverse=True)
    return [epoch[index] for index in warmup], [epoch[index] for index in timed]


def compile_layers(model: BertDca) -> None:
    # The layers share one compiled graph, and its dynamic shapes serve every batch.
    # Sizes that happen to be equal in the first batch must not be tied together.
    shape_config.use_duck_shape = False
    for layer in model.encoder.encoder.layer:
        layer.compile(dynamic=True)


def default_step(args: argparse.Namespace, label_count: int) -> Step:
    model = BertDca(load_encoder(args.encoder, "sdpa"), label_count).to(args.device).train()
    if args.compile:
        compile_layers(model)
    optimizer = torch.optim.AdamW(model.weight_decay_groups(WEIGHT_DECAY), lr=LEARNING_RATE)

    def step(batch: Batch) -> Tensor:
        with torch.autocast(args.device.type, torch.bfloat16, enabled=args.precision == "bf16"):
            loss = compute_losses(model(batch), batch, DICTIONARY_WEIGHT).total
        loss.backward()
        clip_grad_norm_(model.parameters(), CLIP_NORM)
        optimizer.step()
        optimizer.zero_grad()
        return loss.detach()

    return step


def tuned_step(args: argparse.Namespace, label_count: int) -> Step:
    model = TunedBertDca(args.encoder, label_count, args.device).to(args.device).train()
    if args.adapters:
        add_adapters(model.encoder, args.adapters, DTYPES[args.precision])
    optimizer = TunedAdamW(model, args.precision, LEARNING_RATE, capturable=args.graphs)
    if args.compile:
        compile_layers(model)

    def step(batch: Batch) -> Tensor:
        loss = compute_losses(model(batch), batch, DICTIONARY_WEIGHT).total
        loss.backward()
        optimizer.step()
        return loss.detach()

    return step


def synchronized_time(device: torch.device) -> float:
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    return time.perf_counter()


def peak_memory_bytes(device: torch.device) -> int:
    """Of tensors on a GPU; of the whole process on a CPU."""
    if device.type == "cuda":
        return torch.cuda.max_memory_allocated(device)
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def main() -> None:
    args = parse_arguments()
    quieten_transformers()
    torch.manual_seed(args.seed)

    examples, labels = read_examples(args)
    warmup, plan = plan_batches(examples, args)
    on_device = (default_step if args.form == "default" else tuned_step)(args, len(labels))
    step = (
        graphed(on_device, args.device)
        if args.graphs
        else lambda batch: on_device(batch.to(args.device))
    )
    share_texts = args.form == "sharing"

    for batch_examples in warmup:
        step(collate(batch_examples, share_texts=share_texts))
    timed: list[Batch] = []
    started = synchronized_time(args.device)
    for batch_examples in plan:
        timed.append(collate(batch_examples, share_texts=share_texts))
        loss = step(timed[-1])
    seconds_per_step = (synchronized_time(args.device) - started) / len(timed)

    result = {
        "form": args.form,
        "precision": args.precision,
        "entitiesPerSecond": args.batch_size / seconds_per_step,
        "secondsPerStep": seconds_per_step,
        "realTokensPerStep": fmean(batch.lengths.sum().item() for batch in timed),
        "paddedTokensPerStep": fmean(batch.token_ids.numel() for batch in timed),
        "peakMemoryBytes": peak_memory_bytes(args.device),
        "finalLoss": loss.item(),
        "torch": torch.__version__,
        "transformers": transformers.__version__,
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
