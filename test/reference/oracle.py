"""Computes what the TypeScript model must match: outputs, losses, gradients and training steps.

    python oracle.py REQUEST.json OUT.safetensors

It runs the PyTorch BERT-DCA of bench/peer in its plainest form: fp32, no dropout, eager attention,
a padded row for each entity. The request holds:

    encoder   a Hugging Face folder
    gruSize   the GRU's width in one direction
    labels    the label names, in output order
    lexicon   {positive, negative, neutral}: lists of entries
    examples  [{text, spans: [{start, end}], label}]; a label is a name or an index
    cases     [{name, model, head, lambda, target, classWeights?, training?}], where
        model     is a config's `model` section
        head      is a safetensors file with the tensors of `head_parameters`
        training  is {steps, learningRate, weightDecay, clipNorm}

Each result's name starts with its case's.
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import AutoTokenizer

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench" / "peer"))

from variants import Variant, mean_by_text

from data import Batch, Featurizer, collate
from model import BertDca, Losses, PackedBiGru, compute_losses, load_encoder, quieten_transformers

Json = dict[str, Any]
Tensors = dict[str, Tensor]


def head_parameters(model: BertDca) -> Tensors:
    """The head's parameters, by the toolkit's names."""
    named: Tensors = {}
    for name, module in model.named_modules():
        if name.startswith("encoder."):
            continue
        if isinstance(module, nn.Linear):
            named.update(module.named_parameters(prefix=name))
        elif isinstance(module, nn.Embedding):
            named[name] = module.weight
        elif isinstance(module, PackedBiGru):
            for direction, suffix in (("forward", "l0"), ("backward", "l0_reverse")):
                for source, infix in (("input", "ih"), ("hidden", "hh")):
                    for kind in ("weight", "bias"):
                        parameter = module.both.get_parameter(f"{kind}_{infix}_{suffix}")
                        named[f"{name}.{direction}.{source}.{kind}"] = parameter
    return named


def gradients(model: BertDca) -> Tensors:
    """Every parameter's gradient, by the toolkit's names."""
    embeddings = model.encoder.embeddings
    named = {name: parameter.grad for name, parameter in head_parameters(model).items()}
    named["encoder.embeddings.word"] = embeddings.word_embeddings.weight.grad
    named["encoder.embeddings.position"] = embeddings.position_embeddings.weight.grad
    named["encoder.embeddings.tokenType"] = embeddings.token_type_embeddings.weight.grad

    def add(name: str, *modules: nn.Module) -> None:
        named[f"encoder.{name}.weight"] = torch.cat([module.weight.grad for module in modules])
        named[f"encoder.{name}.bias"] = torch.cat([module.bias.grad for module in modules])

    add("embeddings.norm", embeddings.LayerNorm)
    for i, layer in enumerate(model.encoder.encoder.layer):
        attention = layer.attention
        add(f"layers.{i}.qkv", attention.self.query, attention.self.key, attention.self.value)
        add(f"layers.{i}.attentionOutput", attention.output.dense)
        add(f"layers.{i}.attentionNorm", attention.output.LayerNorm)
        add(f"layers.{i}.expand", layer.intermediate.dense)
        add(f"layers.{i}.contract", layer.output.dense)
        add(f"layers.{i}.outputNorm", layer.output.LayerNorm)
    return named


def load_model(request: Json, case: Json) -> Variant:
    encoder = load_encoder(request["encoder"], attention="eager")
    model = Variant(encoder, len(request["labels"]), request["gruSize"], case["model"])
    stored = load_file(case["head"])
    if stored.keys() != head_parameters(model).keys():
        raise ValueError(f"Only one side has {stored.keys() ^ head_parameters(model).keys()}")
    for name, parameter in head_parameters(model).items():
        # copy_ would broadcast a tensor of the wrong shape.
        if stored[name].shape != parameter.shape:
            raise ValueError(f"{name}: expected {parameter.shape}, got {stored[name].shape}")
        parameter.detach().copy_(stored[name])
    return model.eval()


def make_batch(request: Json, case: Json) -> Batch:
    tokenizer = AutoTokenizer.from_pretrained(request["encoder"])
    target = "normalized" if case["target"] == "averaged" else case["target"]
    featurize = Featurizer(tokenizer, request["lexicon"], target)
    examples = []
    for example in request["examples"]:
        spans = [(span["start"], span["end"]) for span in example["spans"]]
        label = example["label"]
        index = label if isinstance(label, int) else request["labels"].index(label)
        examples.append(featurize(example["text"], spans, index))
    return collate(examples)


def backward(model: BertDca, batch: Batch, case: Json) -> Losses:
    weights = case.get("classWeights")
    class_weights = None if weights is None else torch.tensor(weights, dtype=torch.float32)
    model.zero_grad()
    output = model(batch)
    if output.attention is None:
        # Without α there is no dictionary loss: stand v in for it.
        output = output._replace(attention=batch.wanted_attention)
    elif case["target"] == "averaged":
        output = output._replace(attention=mean_by_text(output.attention, batch))
    losses = compute_losses(output, batch, case["lambda"], class_weights)
    losses.total.backward()
    return losses


@torch.no_grad()
def run_forward(model: BertDca, batch: Batch) -> Tensors:
    output = model(batch)
    by_token = {
        "hidden": model.encode(batch),
        "attention": output.attention,
        "dictionaryAttention": output.dictionary_attention,
    }
    return {"probabilities": output.logits.softmax(dim=1)} | {
        f"{name}.{i}": values[i, :length]
        for name, values in by_token.items()
        if values is not None
        for i, length in enumerate(batch.lengths.tolist())
    }


def run_backward(model: BertDca, batch: Batch, case: Json) -> Tensors:
    losses = backward(model, batch, case)
    return {
        "losses": torch.stack([losses.cross_entropy, losses.dictionary]),
        **{f"gradient/{name}": gradient for name, gradient in gradients(model).items()},
    }


def run_training(model: BertDca, batch: Batch, case: Json) -> Tensors:
    """Each step's loss is the one before its update."""
    training = case["training"]
    groups = model.weight_decay_groups(training["weightDecay"])
    optimizer = torch.optim.AdamW(groups, lr=training["learningRate"], betas=(0.9, 0.999), eps=1e-8)
    losses = []
    for _ in range(training["steps"]):
        losses.append(backward(model, batch, case).total.item())
        nn.utils.clip_grad_norm_(model.parameters(), training["clipNorm"])
        optimizer.step()
    return {
        "training/losses": torch.tensor(losses),
        "training/probabilities": model(batch).logits.softmax(dim=1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("request", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    quieten_transformers()

    request = json.loads(args.request.read_text(encoding="utf-8"))
    results: Tensors = {}
    for case in request["cases"]:
        model, batch = load_model(request, case), make_batch(request, case)
        found = run_forward(model, batch) | run_backward(model, batch, case)
        # Last, because it changes the weights.
        if "training" in case:
            found |= run_training(model, batch, case)
        results |= {f"{case['name']}/{name}": tensor for name, tensor in found.items()}
    save_file({name: tensor.detach().contiguous() for name, tensor in results.items()}, args.out)


if __name__ == "__main__":
    main()
