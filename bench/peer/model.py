"""BERT-DCA in PyTorch: the oracle of the tests and the peer of the benchmark.

Shapes: R encoder rows, E entities, T tokens, H the encoder's width, D twice the GRU's.
"""

from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence
from transformers import AutoModel, PreTrainedModel, logging

from data import Batch
from rows import Category

ParameterGroup = dict[str, Any]


class Output(NamedTuple):
    logits: Tensor  # [E, labels]
    attention: Tensor  # α [E, T]
    dictionary_attention: Tensor  # β [E, T]


class Losses(NamedTuple):
    total: Tensor
    cross_entropy: Tensor
    dictionary: Tensor


def quieten_transformers() -> None:
    logging.set_verbosity_error()
    logging.disable_progress_bar()


def load_encoder(name: str, attention: str) -> PreTrainedModel:
    return AutoModel.from_pretrained(
        name, add_pooling_layer=False, attn_implementation=attention, dtype=torch.float32
    )


def attend(scores: Tensor, allowed: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    """Gives the weighted sum [E, D] of values [E, T, D], and the weights [E, T]."""
    weights = scores.float().masked_fill(~allowed, -torch.inf).softmax(dim=1)
    return (weights[:, None].to(values.dtype) @ values).squeeze(1), weights


class PackedBiGru(nn.Module):
    def __init__(self, input_size: int, size: int) -> None:
        super().__init__()
        self.both = nn.GRU(input_size, size, batch_first=True, bidirectional=True)

    def forward(self, hidden: Tensor, batch: Batch) -> Tensor:
        packed = pack_padded_sequence(hidden, batch.lengths, batch_first=True, enforce_sorted=False)
        return pad_packed_sequence(self.both(packed)[0], batch_first=True)[0]


class SemanticChannel(nn.Module):
    """α = softmax(wᵀ tanh(W_h h + W_e e + b)) over the BiGRU's states h."""

    def __init__(self, encoder_width: int, gru_size: int) -> None:
        super().__init__()
        width = 2 * gru_size
        self.gru: nn.Module = PackedBiGru(encoder_width, gru_size)
        self.key = nn.Linear(width, width)
        self.query = nn.Linear(encoder_width, width, bias=False)
        self.score = nn.Linear(width, 1, bias=False)

    def forward(self, hidden: Tensor, entity: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        states = self.gru(hidden, batch)  # [R, T, D]
        mixed = torch.tanh(batch.by_entity(self.key(states)) + self.query(entity)[:, None])
        scores = self.score(mixed).squeeze(2)  # [E, T]
        return attend(scores, batch.by_entity(batch.is_real), batch.by_entity(states))


class DictionaryChannel(nn.Module):
    """β = softmax(u · W_q e) over dictionary words and the target; u = tanh(W_u x + Embed(c))."""

    def __init__(self, encoder_width: int, width: int) -> None:
        super().__init__()
        self.value = nn.Linear(encoder_width, width, bias=False)
        self.category = nn.Embedding(len(Category), width)
        self.query = nn.Linear(encoder_width, width, bias=False)

    def forward(self, hidden: Tensor, entity: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        projected = batch.by_entity(self.value(hidden))  # [E, T, D]
        values = torch.tanh(projected + self.category(batch.categories).to(projected.dtype))
        scores = (values * self.query(entity)[:, None]).sum(dim=2)  # [E, T]
        return attend(scores, batch.categories != Category.OTHER, values)


class BertDca(nn.Module):
    def __init__(self, encoder: PreTrainedModel, label_count: int, gru_size: int = 128) -> None:
        super().__init__()
        encoder_width = encoder.config.hidden_size
        self.encoder = encoder
        self.semantic = SemanticChannel(encoder_width, gru_size)
        self.dictionary = DictionaryChannel(encoder_width, 2 * gru_size)
        self.dropout = nn.Dropout(0.1)
        self.output = nn.Linear(4 * gru_size, label_count)

    def encode(self, batch: Batch) -> Tensor:
        output = self.encoder(input_ids=batch.token_ids, attention_mask=batch.is_real)
        return output.last_hidden_state  # [R, T, H]

    def entity_vectors(self, hidden: Tensor, batch: Batch) -> Tensor:
        is_target = (batch.categories == Category.ENTITY)[:, :, None]  # [E, T, 1]
        return (batch.by_entity(hidden) * is_target).sum(1) / is_target.sum(1)  # e [E, H]

    def forward(self, batch: Batch) -> Output:
        hidden = self.encode(batch)
        entity = self.entity_vectors(hidden, batch)
        semantic, attention = self.semantic(hidden, entity, batch)
        dictionary, dictionary_attention = self.dictionary(hidden, entity, batch)
        logits = self.output(self.dropout(torch.cat([semantic, dictionary], dim=1)))
        return Output(logits, attention, dictionary_attention)

    def weight_decay_groups(self, weight_decay: float) -> list[ParameterGroup]:
        return weight_decay_groups(self, weight_decay)


def weight_decay_groups(model: nn.Module, weight_decay: float) -> list[ParameterGroup]:
    """Matrices decay; embedding tables, biases and norms do not."""
    tables = {module.weight for module in model.modules() if isinstance(module, nn.Embedding)}
    decays = {p: p.ndim == 2 and p not in tables for p in model.parameters() if p.requires_grad}
    return [
        {"params": [p for p in decays if decays[p]], "weight_decay": weight_decay},
        {"params": [p for p in decays if not decays[p]], "weight_decay": 0.0},
    ]


def compute_losses(
    output: Output, batch: Batch, dictionary_weight: float, class_weights: Tensor | None = None
) -> Losses:
    cross_entropy = F.cross_entropy(output.logits.float(), batch.labels, weight=class_weights)
    distances = (output.attention - batch.wanted_attention).square().sum(dim=1)  # [E]
    dictionary = (distances * batch.has_dictionary_loss).mean()
    return Losses(cross_entropy + dictionary_weight * dictionary, cross_entropy, dictionary)
