"""From rows of text to token categories, without PyTorch, which the ONNX peers need not import.

It shares no code with the TypeScript toolkit, so that each checks the other.
"""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple

from tokenizers import Tokenizer

Row = dict[str, Any]
Span = tuple[int, int]  # code points, end exclusive
Lexicon = Mapping[str, Sequence[str]]

# Chinese puts no spaces between words, so its characters do not continue one.
WORD_CHARACTER = re.compile(r"[^\W\u3400-\u9fff]")


class Category(IntEnum):
    OTHER = 0
    POSITIVE = 1
    NEGATIVE = 2
    NEUTRAL = 3
    ENTITY = 4


class Match(NamedTuple):
    start: int  # in tokens
    category: Category


def read_rows(file: Path) -> list[Row]:
    with file.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def json_lines(rows: Iterable[Row]) -> str:
    return "".join(json.dumps(row) + "\n" for row in rows)


def target_spans(row: Row) -> list[Span]:
    if row.get("start") is not None:
        return [(row["start"], row["end"])]
    text, name = row["text"], row["entity"]

    def whole_words(spans: Iterable[Span]) -> list[Span]:
        return [
            (start, end)
            for start, end in spans
            if not WORD_CHARACTER.search(text[start - 1 : start] + text[end : end + 1])
        ]

    # Compiling a pattern for every name would take longer than tokenising.
    exact = [(i, i + len(name)) for i in range(len(text)) if text.startswith(name, i)]
    # As the product does: a whole word, then in any case, then inside a word.
    return (
        whole_words(exact)
        or whole_words(match.span() for match in re.finditer(re.escape(name), text, re.I))
        or exact
    )


def target_tokens(text: str, offsets: Sequence[Span], spans: Sequence[Span]) -> list[int]:
    tokens = {
        token
        for start, end in spans
        for token, (left, right) in enumerate(offsets)
        if left < end and start < right and left < right
    }
    if not tokens:
        raise ValueError(f"The spans {list(spans)} cover no token of {text!r}")
    return sorted(tokens)


class Dictionary:
    def __init__(self, tokenizer: Tokenizer, lexicon: Lexicon) -> None:
        unknown = tokenizer.token_to_id("[UNK]")
        self.entries: dict[tuple[int, ...], Category] = {}
        self.lengths_by_first_id: dict[int, set[int]] = {}
        for category in (Category.POSITIVE, Category.NEGATIVE, Category.NEUTRAL):
            words = lexicon.get(category.name.lower(), [])
            for encoding in tokenizer.encode_batch_fast(words, add_special_tokens=False):
                ids = tuple(encoding.ids)
                # An entry that holds [UNK] would match every unknown word.
                if ids and unknown not in ids:
                    self.entries.setdefault(ids, category)
                    self.lengths_by_first_id.setdefault(ids[0], set()).add(len(ids))

    def find_owners(self, ids: list[int], words: list[int | None]) -> dict[int, Match]:
        """For each matched token, the longest match that covers it; the leftmost on a tie."""

        def is_boundary(token: int) -> bool:
            return token in (0, len(ids)) or words[token - 1] != words[token]

        candidates = [
            (start, start + length)
            for start, first in enumerate(ids)
            for length in self.lengths_by_first_id.get(first, ())
            if start + length <= len(ids)
        ]
        owners: dict[int, Match] = {}
        for start, end in sorted(candidates, key=lambda span: span[0] - span[1]):
            category = self.entries.get(tuple(ids[start:end]))
            if category is not None and is_boundary(start) and is_boundary(end):
                for token in range(start, end):
                    owners.setdefault(token, Match(start, category))
        return owners
