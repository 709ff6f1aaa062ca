"""Finds the inputs that LightGBM's lists of categories belong to.

It saves a list for each column of pandas categories, in order, and not which columns those were.
They need not be the ones that it splits as categories: an ordered one is split as a number, and
a column of plain codes has no list.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...logic.frames import spell_value
from ..graph import UnreadableModel
from ..runner import Shown, code_of


def lightgbm_categories(booster: Any, shown: Shown) -> dict[int, list[Any]]:
    """Return the list of each input that has one, and an empty one for plain codes."""
    lines = booster.model_to_string(num_iteration=1).split("\n")

    def field(start: str) -> str:
        return next((line for line in lines if line.startswith(start)), "").removeprefix(start)

    # The saved text lists the parameters of training, whichever way they were given.
    listed = field("[categorical_feature: ")[:-1].split(",")
    # A file may lack them, but still shows codes in the place of a range.
    infos = field("feature_infos=").split()
    with_codes = {at for at, info in enumerate(infos) if info != "none" and info[0] != "["}
    split_as_sets = sorted(with_codes | {int(word) for word in listed if word.isdigit()})
    lists, owners = booster.pandas_categorical or [], sorted(shown.typed)
    if len(owners) != len(lists):
        seen = list(map(_numbers_in, infos))
        owners = _owners(lists, seen, split_as_sets, shown) if lists else []
    return {at: [] for at in split_as_sets} | dict(zip(owners, map(list, lists), strict=True))


def _numbers_in(info: str) -> list[float]:
    """Return an input's codes, or the ends of its range, as training saw them."""
    numbers = [] if info == "none" else list(map(float, info.strip("[]").split(":")))
    return numbers if info.startswith("[") else [code for code in numbers if code >= 0]


def _spellings(cell: str) -> tuple[str, ...]:
    """Return the categories that a file's cell may stand for."""
    return spell_value(cell), cell.strip(), spell_value(code_of(cell))


def _owners(
    lists: Sequence[Sequence[Any]], seen: list[list[float]], as_sets: list[int], shown: Shown
) -> list[int]:
    """Return the one choice of inputs that fits both their training and their values."""
    names = [set(map(spell_value, each)) for each in lists]

    def may_own(at: int, which: int, *, all_known: bool) -> bool:
        if not all(code.is_integer() and 0 <= code < len(lists[which]) for code in seen[at]):
            return False
        if not (values := shown.values(at)):
            return True
        known = [not names[which].isdisjoint(_spellings(value)) for value in values]
        return all(known) if all_known else any(known)

    def may_lack(at: int) -> bool:
        if at not in as_sets or not (values := shown.values(at)):
            return True
        codes, trained = set(map(code_of, values)), set(seen[at])
        return not np.isnan([*codes]).all() and (codes <= trained or trained <= codes)

    for all_known, is_careful in ((True, True), (False, True), (False, False)):
        # For each number of lists, up to two ways to give those to the inputs so far.
        ways: dict[int, list[list[int]]] = {0: [[]]}
        for at in range(len(seen)):
            before, ways = ways, dict(ways) if not is_careful or may_lack(at) else {}
            for count, choices in before.items():
                if count < len(lists) and may_own(at, count, all_known=all_known):
                    longer = [[*choice, at] for choice in choices]
                    ways[count + 1] = [*ways.get(count + 1, []), *longer][:2]
        if len(found := ways.get(len(lists), [])) == 1:
            return found[0]
        if found:
            break
    if all(list(each) == list(range(len(each))) for each in lists) and len(as_sets) == len(lists):
        return as_sets  # each value is its own code, so the choice changes no answer
    raise UnreadableModel(
        "the booster does not say which columns its lists of categories belong to; give it a "
        "pandas frame or a Parquet file with the types that it was trained on"
    )
