"""Examples and batches for the PyTorch BERT-DCA."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedTokenizerBase

from rows import Category, Dictionary, Lexicon, Match, Span, target_tokens

LossTarget = Literal["binary", "normalized", "nearby"]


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
        self, tokenizer: PreTrainedTokenizerBase, lexicon: Lexicon, loss_target: LossTarget
    ) -> None:
        self.tokenizer = tokenizer
        self.loss_target = loss_target
        # A tokenizer file may switch these on.
        tokenizer.backend_tokenizer.no_padding()
        tokenizer.backend_tokenizer.no_truncation()
        self.dictionary = Dictionary(tokenizer.backend_tokenizer, lexicon)

    def __call__(self, text: str, spans: Sequence[Span], label: int) -> Example:
        encoding = self.tokenizer(text, return_offsets_mapping=True)
        ids = encoding["input_ids"]
        target = target_tokens(text, encoding["offset_mapping"], spans)
        tokens_of: dict[Match, list[int]] = {}
        for token, match in self.dictionary.find_owners(ids, encoding.word_ids()).items():
            if token not in target:
                tokens_of.setdefault(match, []).append(token)

        is_binary = self.loss_target == "binary"
        masses = {match: self.mass(tokens, target) for match, tokens in tokens_of.items()}
        categories = [Category.ENTITY if t in target else Category.OTHER for t in range(len(ids))]
        wanted = [0.0] * len(ids)
        for match, tokens in tokens_of.items():
            share = masses[match] / sum(masses.values())
            for token in tokens:
                categories[token] = match.category
                wanted[token] = 1.0 if is_binary else share / len(tokens)

        return Example(
            text=text,
            token_ids=torch.tensor(ids),
            categories=torch.tensor(categories),
            wanted_attention=torch.tensor(wanted),
            has_dictionary_loss=is_binary or bool(tokens_of),
            label=label,
        )

    def mass(self, match: list[int], target: list[int]) -> float:
        """A match's part of v, before the parts are scaled to sum to 1."""
        if self.loss_target == "nearby":
            return 1 / (1 + min(abs(token - other) for token in match for other in target))
        return 1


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
