"""Computes what the TypeScript model must match: outputs, losses, gradients and training steps.

    python oracle.py REQUEST.json OUT.safetensors

It runs the PyTorch BERT-DCA of bench/peer in its plainest form: fp32, no dropout, eager attention,
a padded row for each entity. The request holds:

    encoder   a Hugging Face folder
    head      a safetensors file with the tensors of `head_parameters`
    gruSize   the GRU's width in one direction
    labels    the label names, in output order
    lexicon   {positive, negative, neutral}: lists of entries
    examples  [{text, spans: [{start, end}], label}]; a label is a name or an index
    cases     [{name, lambda, target, classWeights}]
    training  {steps, learningRate, weightDecay, clipNorm}: steps on the first case's batch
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
from transformers.utils import logging

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench" / "peer"))

from data import Batch, Featurizer, LossTarget, collate
from model import BertDca, Losses, compute_losses, load_encoder

Json = dict[str, Any]
Tensors = dict[str, Tensor]


def head_parameters(model: BertDca) -> Tensors:
    """The head's parameters, by the toolkit's names."""
    named: Tensors = {"dictionary.category": model.dictionary.category.weight}
    for direction, suffix in (("forward", "l0"), ("backward", "l0_reverse")):
        for source, infix in (("input", "ih"), ("hidden", "hh")):
            for kind in ("weight", "bias"):
                parameter = model.semantic.gru.both.get_parameter(f"{kind}_{infix}_{suffix}")
                named[f"semantic.gru.{direction}.{source}.{kind}"] = parameter
    for name, module in model.named_modules():
        if isinstance(module, nn.Linear) and not name.startswith("encoder."):
            named.update(module.named_parameters(prefix=name))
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


def load_model(request: Json) -> BertDca:
    encoder = load_encoder(request["encoder"], attention="eager")
    model = BertDca(encoder, len(request["labels"]), request["gruSize"])
    stored = load_file(request["head"])
    for name, parameter in head_parameters(model).items():
        # copy_ would broadcast a tensor of the wrong shape.
        if stored[name].shape != parameter.shape:
            raise ValueError(f"{name}: expected {parameter.shape}, got {stored[name].shape}")
        parameter.detach().copy_(stored[name])
    return model.eval()


def make_batch(request: Json, loss_target: LossTarget) -> Batch:
    tokenizer = AutoTokenizer.from_pretrained(request["encoder"])
    featurize = Featurizer(tokenizer, request["lexicon"], loss_target)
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
    losses = compute_losses(model(batch), batch, case["lambda"], class_weights)
    losses.total.backward()
    return losses


@torch.no_grad()
def run_forward(model: BertDca, batch: Batch) -> Tensors:
    hidden, output = model.encode(batch), model(batch)
    results = {"probabilities": output.logits.softmax(dim=1)}
    for i, length in enumerate(batch.lengths.tolist()):
        results[f"hidden.{i}"] = hidden[i, :length]
        results[f"attention.{i}"] = output.attention[i, :length]
        results[f"dictionaryAttention.{i}"] = output.dictionary_attention[i, :length]
    return results


def run_case(model: BertDca, batch: Batch, case: Json) -> Tensors:
    losses = backward(model, batch, case)
    results = {
        "loss": losses.total.reshape(1),
        "crossEntropy": losses.cross_entropy.reshape(1),
        "dictionaryLoss": losses.dictionary.reshape(1),
        **{f"gradient/{name}": gradient for name, gradient in gradients(model).items()},
    }
    return {f"{case['name']}/{name}": tensor for name, tensor in results.items()}


def run_training(model: BertDca, batch: Batch, case: Json, training: Json) -> Tensors:
    """Each step's loss is the one before its update."""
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
    logging.set_verbosity_error()
    logging.disable_progress_bar()

    request = json.loads(args.request.read_text(encoding="utf-8"))
    model, cases = load_model(request), request["cases"]
    batches = [make_batch(request, case["target"]) for case in cases]
    results = run_forward(model, batches[0])
    for case, batch in zip(cases, batches, strict=True):
        results |= run_case(model, batch, case)
    # Last, because it changes the weights.
    results |= run_training(model, batches[0], cases[0], request["training"])
    save_file({name: tensor.detach().contiguous() for name, tensor in results.items()}, args.out)


if __name__ == "__main__":
    main()
