"""Writes small random encoders in each family and format, and runs them in transformers.

    python encoders.py REQUEST.json OUT.safetensors

The request holds:

    cases         [{name, folder, texts, options, stored, build}]. `options` go to transformers'
                  tokenizer, and `stored` is the tokenizer.json that a run would keep. With
                  `build`, {type, form}, a model is first written beside the folder's tokenizer.
    awkwardTexts  more texts, for the stored tokenizer alone

The output has `NAME/TEXT`, the last hidden states, and for a built model `NAME/PARAMETER`, the
gradient of Σ sin(i) * state i over them all. Its metadata has, for each name, transformers'
`ids`, and under `stored` the ids and offsets that plain `tokenizers` gives with the stored file.
"""

import json
import sys
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from tokenizers import Tokenizer
from torch import Tensor
from transformers import AutoConfig, AutoModel, AutoModelForMaskedLM, AutoTokenizer
from transformers.utils import logging

Json = dict[str, Any]
Tensors = dict[str, Tensor]


def random_model(model_type: str, *, head: bool) -> torch.nn.Module:
    if model_type == "distilbert":
        sizes = {"dim": 16, "n_layers": 2, "n_heads": 2, "hidden_dim": 24}
    else:
        sizes = {
            "hidden_size": 16,
            "num_hidden_layers": 2,
            "num_attention_heads": 2,
            "intermediate_size": 24,
        }
    if "roberta" in model_type:
        sizes |= {"type_vocab_size": 1, "layer_norm_eps": 1e-5}
    if model_type == "modernbert":
        # Local layers between global ones, whose window is shorter than most of the texts.
        sizes |= {"num_hidden_layers": 4, "local_attention": 6, "pad_token_id": 1}
    config = AutoConfig.for_model(model_type, vocab_size=512, max_position_embeddings=130, **sizes)
    model = (AutoModelForMaskedLM if head else AutoModel).from_config(config)
    # Biases and norms too, which start as constants and would hide a mix-up.
    for parameter in model.parameters():
        parameter.data += 0.2 * torch.randn_like(parameter)
    return model


def as_views(state: Tensors) -> Tensors:
    """The same values as views into one storage, transposed as converted checkpoints have them."""
    storage = torch.cat([tensor.t().flatten() for tensor in state.values()])
    parts = storage.split([tensor.numel() for tensor in state.values()])
    pairs = zip(state.items(), parts, strict=True)
    return {name: part.view(tensor.t().shape).t() for (name, tensor), part in pairs}


def save_pickles(model: torch.nn.Module, folder: Path, form: list[str]) -> None:
    """transformers still reads these forms, but no longer writes them."""
    model.config.save_pretrained(folder)
    state = as_views(model.state_dict()) if "views" in form else model.state_dict()
    state["position_ids"] = torch.arange(7).expand(1, -1)
    if "old" in form:
        renamed = {"LayerNorm.weight": "LayerNorm.gamma", "LayerNorm.bias": "LayerNorm.beta"}
        for new, old in renamed.items():
            state = {name.replace(new, old): tensor for name, tensor in state.items()}
    shards = {"pytorch_model.bin": state}
    if "shards" in form:
        shards = {
            f"pytorch_model-{i + 1}-of-2.bin": dict(list(state.items())[i::2]) for i in range(2)
        }
        weight_map = {name: file for file, shard in shards.items() for name in shard}
        index = {"metadata": {}, "weight_map": weight_map}
        (folder / "pytorch_model.bin.index.json").write_text(json.dumps(index))
    for file, shard in shards.items():
        torch.save(shard, folder / file, _use_new_zipfile_serialization="zip" in form)


def build(folder: Path, recipe: Json) -> None:
    form = recipe["form"].split()
    model = random_model(recipe["type"], head="head" in form)
    model.to(
        torch.float16 if "fp16" in form else torch.bfloat16 if "bf16" in form else torch.float32
    )
    if "safetensors" in form:
        model.save_pretrained(folder, max_shard_size="20KB" if "shards" in form else "1GB")
    else:
        save_pickles(model, folder, form)
    if "resaved" in form:
        tokenizer = AutoTokenizer.from_pretrained(folder)
        tokenizer.add_special_tokens({"additional_special_tokens": ["[E]"]})
        tokenizer.add_tokens(["ebitda"])
        tokenizer.save_pretrained(folder)


def main() -> None:
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    torch.manual_seed(0)
    request = json.loads(Path(sys.argv[1]).read_text())
    hidden: Tensors = {}
    tokens: dict[str, str] = {}
    for case in request["cases"]:
        name, folder, texts = case["name"], Path(case["folder"]), case["texts"]
        if "build" in case:
            build(folder, case["build"])
        ids = AutoTokenizer.from_pretrained(folder, **case["options"])(texts)["input_ids"]
        model = AutoModel.from_pretrained(folder, dtype=torch.float32).eval()
        model.requires_grad_("build" in case)
        states = [model(torch.tensor([row])).last_hidden_state[0] for row in ids]
        hidden |= {f"{name}/{number}": state.detach() for number, state in enumerate(states)}
        if "build" in case:
            joined = torch.cat(states).flatten()
            joined.dot(torch.arange(len(joined)).sin()).backward()
            parts = model.named_parameters()
            hidden |= {
                f"{name}/{key}": p.grad.contiguous() for key, p in parts if p.grad is not None
            }
        stored = Tokenizer.from_str(case["stored"]).encode_batch(texts + request["awkwardTexts"])
        found = [{"ids": encoding.ids, "offsets": encoding.offsets} for encoding in stored]
        tokens[name] = json.dumps({"ids": ids, "stored": found})
    save_file(hidden, sys.argv[2], tokens)


if __name__ == "__main__":
    main()
