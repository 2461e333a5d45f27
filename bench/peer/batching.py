"""Plans the peers' training batches."""

import random
from collections.abc import Sequence
from statistics import fmean

from data import Example

Examples = Sequence[Example]

# On a CPU, writing and adding up one more set of gradients costs about as much as this many tokens.
PASS_COST = 200


def split_epoch(
    examples: Examples, batch_size: int, rng: random.Random, *, by_length: bool
) -> list[Examples]:
    """Full batches only. Grouping by length also puts a text's entities side by side."""
    kept = rng.sample(examples, len(examples) - len(examples) % batch_size)
    if by_length:
        # Texts of one length come in a new order each time, so that batches differ between epochs.
        place = {example.text: at for at, example in enumerate(kept)}
        kept.sort(key=lambda example: (len(example.token_ids), place[example.text]))
    return [kept[start : start + batch_size] for start in range(0, len(kept), batch_size)]


def padded_tokens(batch: Examples, *, share_texts: bool) -> int:
    rows = len({example.text for example in batch}) if share_texts else len(batch)
    return rows * max(len(example.token_ids) for example in batch)


def representative_sample(costs: Sequence[int], count: int) -> list[int]:
    """Indices of `count` costs that are spread like all the costs, and have their mean.

    Evenly spaced picks would miss the long tail of lengths and flatter the result. So each pick
    stands for one stratum, and also makes up for the error of the picks before it.
    """
    epochs, strata = divmod(count, len(costs))
    picks = list(range(len(costs))) * epochs
    # Repeating each cost lets the strata be equal.
    descending = sorted(list(costs) * strata, reverse=True)
    owed = 0.0
    for start in range(0, len(descending), len(costs)):
        owed += fmean(descending[start : start + len(costs)])
        _, pick = min((abs(cost - owed), index) for index, cost in enumerate(costs))
        owed -= costs[pick]
        picks.append(pick)
    return picks


def passes_by_length(batch: list[int], lengths: Sequence[int]) -> list[list[int]]:
    """Cuts a batch of row numbers into passes of like length, wherever that saves time."""
    batch = sorted(batch, key=lengths.__getitem__)

    def padding_saved(cut: int) -> int:
        return cut * (lengths[batch[-1]] - lengths[batch[cut - 1]])

    cut = max(range(len(batch)), key=padding_saved)
    if padding_saved(cut) <= PASS_COST:
        return [batch]
    return passes_by_length(batch[:cut], lengths) + passes_by_length(batch[cut:], lengths)
