"""The model's variants, for the oracle alone: the peers stay as they are timed.

Each entity has a row of its own. With the default settings, this is the peers' model.
"""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from data import Batch
from model import BertDca, DictionaryChannel, Output, SemanticChannel, attend
from rows import Category

MAX_DISTANCE = 16


def signed_distances(is_target: Tensor) -> Tensor:
    """[E, T] Each token's place less that of the target's nearest token, the earlier on a tie."""
    places = torch.arange(is_target.shape[1])
    apart = (places[:, None] - places).abs().float()  # [T, T]
    # argmin gives the first of equal values.
    nearest = apart.masked_fill(~is_target[:, None], torch.inf).argmin(dim=2)
    return places - nearest


def mean_by_text(attention: Tensor, batch: Batch) -> Tensor:
    """[E, T] α averaged over the entities whose tokens are the same."""
    same = (batch.token_ids[:, None] == batch.token_ids).all(dim=2)  # [E, E]
    return torch.stack([attention[mates].mean(dim=0) for mates in same])


class Semantic(SemanticChannel):
    """α = softmax(wᵀ tanh(W_h h + W_e e + b + Embed(d))); h is the BiGRU's, or tanh(W x + b)."""

    def __init__(self, encoder_width: int, gru_size: int, settings: dict[str, Any]) -> None:
        super().__init__(encoder_width, gru_size)
        width = 2 * gru_size
        self.projection = self.distance = None
        if settings["semantic"] == "projection":
            self.gru, self.projection = None, nn.Linear(encoder_width, width)
        if settings["distance"]:
            self.distance = nn.Embedding(2 * MAX_DISTANCE + 1, width)

    def forward(self, hidden: Tensor, entity: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        states = self.gru(hidden, batch) if self.gru else torch.tanh(self.projection(hidden))
        inside = self.key(states) + self.query(entity)[:, None]  # [E, T, D]
        if self.distance:
            distances = signed_distances(batch.categories == Category.ENTITY)
            clipped = distances.clamp(-MAX_DISTANCE, MAX_DISTANCE)
            inside = inside + self.distance(clipped + MAX_DISTANCE)
        return attend(self.score(torch.tanh(inside)).squeeze(2), batch.is_real, states)


class WordsOnly(DictionaryChannel):
    """β = softmax(u · W_q e / √D) over dictionary words, or with none, over the target."""

    def forward(self, hidden: Tensor, entity: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        values = torch.tanh(self.value(hidden) + self.category(batch.categories))
        scores = (values * self.query(entity)[:, None]).sum(dim=2) / values.shape[2] ** 0.5
        is_target = batch.categories == Category.ENTITY
        is_word = (batch.categories != Category.OTHER) & ~is_target
        return attend(scores, is_word.where(is_word.any(dim=1, keepdim=True), is_target), values)


class Variant(BertDca):
    def __init__(
        self, encoder: PreTrainedModel, label_count: int, gru_size: int, settings: dict[str, Any]
    ) -> None:
        super().__init__(encoder, label_count, gru_size)
        encoder_width, width = encoder.config.hidden_size, 2 * gru_size
        if settings["semantic"] == "entity":
            self.semantic = None
        elif settings["semantic"] != "bigru" or settings["distance"]:
            self.semantic = Semantic(encoder_width, gru_size, settings)
        if not settings["dictionaryChannel"]:
            self.dictionary = None
        elif settings["wordsOnly"]:
            self.dictionary = WordsOnly(encoder_width, width)
        is_separate = settings["entityPass"] == "separate"
        self.marker = nn.Linear(1, encoder_width, bias=False) if is_separate else None
        self.entity_row = settings["entityRow"] or not self.semantic
        fused = (
            width * (bool(self.semantic) + bool(self.dictionary)) + encoder_width * self.entity_row
        )
        self.output = nn.Linear(fused, label_count)

    def encode(self, batch: Batch) -> Tensor:
        if not self.marker:
            return super().encode(batch)
        is_target = (batch.categories == Category.ENTITY)[:, :, None].float()
        # transformers adds positions and token types to these, and then takes the norm.
        words = self.encoder.get_input_embeddings()(batch.token_ids) + self.marker(is_target)
        return self.encoder(inputs_embeds=words, attention_mask=batch.is_real).last_hidden_state

    def forward(self, batch: Batch) -> Output:
        if self.semantic and self.dictionary and not self.entity_row:
            return super().forward(batch)
        hidden = self.encode(batch)
        entity = self.entity_vectors(hidden, batch)
        (semantic, alpha), (dictionary, beta) = (
            channel(hidden, entity, batch) if channel else (None, None)
            for channel in (self.semantic, self.dictionary)
        )
        rows = [semantic, entity if self.entity_row else None, dictionary]
        return Output(
            self.output(torch.cat([r for r in rows if r is not None], dim=1)), alpha, beta
        )
