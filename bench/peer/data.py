"""Tokenising, dictionary matching and batching for the PyTorch BERT-DCA.

It shares no code with the TypeScript toolkit, so that each checks the other.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedTokenizerBase

Span = tuple[int, int]  # code points, end exclusive
LossTarget = Literal["binary", "normalized"]


class Category(IntEnum):
    OTHER = 0
    POSITIVE = 1
    NEGATIVE = 2
    NEUTRAL = 3
    ENTITY = 4


class Match(NamedTuple):
    start: int  # in tokens
    category: Category


@dataclass(frozen=True)
class Example:
    """One labelled entity. Every tensor is [tokens], [CLS] and [SEP] included."""

    text: str
    token_ids: Tensor
    categories: Tensor
    wanted_attention: Tensor  # v
    has_dictionary_loss: bool
    label: int


class Batch(NamedTuple):
    """Right-padded. A row is one encoder pass."""

    token_ids: Tensor  # [rows, tokens]
    is_real: Tensor  # [rows, tokens]
    lengths: Tensor  # [rows]; stays on the CPU, where packed sequences need it
    row_of_entity: Tensor  # [entities]
    categories: Tensor  # [entities, tokens]
    wanted_attention: Tensor  # [entities, tokens]
    has_dictionary_loss: Tensor  # [entities]
    labels: Tensor  # [entities]

    def by_entity(self, by_row: Tensor) -> Tensor:
        """[rows, ...] to [entities, ...]."""
        # index_select has a far quicker backward pass than indexing with brackets.
        return by_row.index_select(0, self.row_of_entity)

    def to(self, device: torch.device) -> "Batch":
        if device.type == "cpu":
            return self
        # From pinned memory, the host need not wait for the previous step to end.
        moved = Batch(*(tensor.pin_memory().to(device, non_blocking=True) for tensor in self))
        return moved._replace(lengths=self.lengths)


class Featurizer:
    def __init__(
        self,
        tokenizer: PreTrainedTokenizerBase,
        lexicon: Mapping[str, Sequence[str]],
        loss_target: LossTarget,
    ) -> None:
        self.tokenizer = tokenizer
        self.loss_target = loss_target
        self.entries: dict[tuple[int, ...], Category] = {}
        for category in (Category.POSITIVE, Category.NEGATIVE, Category.NEUTRAL):
            for entry in lexicon.get(category.name.lower(), []):
                ids = tuple(tokenizer.encode(entry, add_special_tokens=False))
                # An entry that holds [UNK] would match every unknown word.
                if ids and tokenizer.unk_token_id not in ids:
                    self.entries.setdefault(ids, category)
        self.entry_lengths = sorted({len(ids) for ids in self.entries}, reverse=True)

    def __call__(self, text: str, spans: Sequence[Span], label: int) -> Example:
        encoding = self.tokenizer(text, return_offsets_mapping=True)
        is_target = [
            any(max(left, start) < min(right, end) for start, end in spans)
            for left, right in encoding["offset_mapping"]
        ]
        if not any(is_target):
            raise ValueError(f"The spans {list(spans)} cover no token of {text!r}")

        owners = self.find_owners(encoding["input_ids"], encoding.word_ids())
        owners = {token: match for token, match in owners.items() if not is_target[token]}
        tokens_owned = Counter(owners.values())
        is_binary = self.loss_target == "binary"

        categories = [Category.ENTITY if target else Category.OTHER for target in is_target]
        wanted = [0.0] * len(categories)
        for token, match in owners.items():
            categories[token] = match.category
            wanted[token] = 1.0 if is_binary else 1 / (len(tokens_owned) * tokens_owned[match])

        return Example(
            text=text,
            token_ids=torch.tensor(encoding["input_ids"]),
            categories=torch.tensor(categories),
            wanted_attention=torch.tensor(wanted),
            has_dictionary_loss=is_binary or bool(owners),
            label=label,
        )

    def find_owners(self, ids: list[int], words: list[int | None]) -> dict[int, Match]:
        """For each matched token, the longest match that covers it; the leftmost on a tie."""

        def is_boundary(token: int) -> bool:
            return token in (0, len(ids)) or words[token - 1] != words[token]

        owners: dict[int, Match] = {}
        for length in self.entry_lengths:
            for start in range(len(ids) - length + 1):
                end = start + length
                category = self.entries.get(tuple(ids[start:end]))
                if category is not None and is_boundary(start) and is_boundary(end):
                    for token in range(start, end):
                        owners.setdefault(token, Match(start, category))
        return owners


def collate(examples: Sequence[Example], *, share_texts: bool = False) -> Batch:
    """Pads with zeros: the category is then `other`, and the token id is masked."""
    keys = [example.text if share_texts else i for i, example in enumerate(examples)]
    rows = {key: example.token_ids for key, example in zip(keys, examples, strict=True)}
    row_of_key = {key: row for row, key in enumerate(rows)}
    token_ids = pad_sequence(list(rows.values()), batch_first=True)
    lengths = torch.tensor([len(ids) for ids in rows.values()])
    return Batch(
        token_ids=token_ids,
        is_real=torch.arange(token_ids.shape[1]) < lengths[:, None],
        lengths=lengths,
        row_of_entity=torch.tensor([row_of_key[key] for key in keys]),
        categories=pad_sequence([e.categories for e in examples], batch_first=True),
        wanted_attention=pad_sequence([e.wanted_attention for e in examples], batch_first=True),
        has_dictionary_loss=torch.tensor([e.has_dictionary_loss for e in examples]),
        labels=torch.tensor([e.label for e in examples]),
    )
