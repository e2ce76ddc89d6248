"""UAI files, whose entries are exp(-cost), and their .LG form, whose entries are -cost."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from rangelab.formats.factors import Factors, assemble, check_counts, too_wide
from rangelab.formats.tokens import LONGEST_TEXT, Tokens, open_text
from rangelab.solvers.model import Model
from rangelab.solvers.support.arrays import MAX_LABELS, Floats, Ints, blocks
from rangelab.solvers.support.errors import InputError, TooLarge, check_choice

_LOG_OF_ZERO = -1e300  # toulbar2 crashes on -inf


def read_uai(path: Path, logarithms: bool = False) -> Model:
    tokens = Tokens(path)
    check_choice("first word", tokens.name.upper()[:30], ["MARKOV", "BAYES"])
    variables = tokens.integer("the number of variables", least=1)
    check_counts(counts := tokens.integers(variables, "the label counts", 1, MAX_LABELS))
    scopes = _scopes(tokens, variables)

    sizes = np.append(counts, 1)[scopes].prod(axis=1)
    heads, origin = np.cumsum(sizes + 1) - sizes - 1, tokens.position
    present = heads < tokens.left
    if (wrong := tokens.numbers[origin + heads[present]] != sizes[present]).any():
        f = int(wrong.argmax())
        raise tokens.error(f"the table of factor {f} must begin with its size, {sizes[f]}.", origin + heads[f])
    entries = tokens.take(int((sizes + 1).sum()), f"the table of factor {(heads + sizes < tokens.left).sum()}")
    tokens.finish()
    if (bad := (entries == np.inf) | ((entries < 0) & (not logarithms))).any():
        hint = " Logarithms belong in a file named .LG." if entries[bad][0] < 0 else ""
        raise tokens.error(f"an entry cannot be {entries[bad][0]:g}.{hint}", origin + int(bad.argmax()))
    if logarithms:
        entries = np.where(entries <= _LOG_OF_ZERO, -np.inf, entries)
    else:
        tokens.refuse_underflow()
    with np.errstate(divide="ignore"):
        return assemble(Factors(counts, scopes, heads + 1, 0.0 - (entries if logarithms else np.log(entries))))


def read_lg(path: Path) -> Model:
    return read_uai(path, logarithms=True)


def _scopes(tokens: Tokens, variables: int) -> Ints:
    count = tokens.integer("the number of factors")
    if count > tokens.left:
        raise tokens.error(f"{count:,} factors are announced, but only {tokens.left:,} numbers follow.")
    numbers = tokens.numbers.data
    place = tokens.position
    heads = []
    for factor in range(count):
        arity = numbers[place] if place < len(numbers) else None
        if arity not in (0, 1, 2) or place + arity >= len(numbers):  # read it step by step, to say what is wrong
            tokens.position = place
            if (arity := tokens.integer(f"the scope of factor {factor}")) > 2:
                raise tokens.error(too_wide(factor, arity))
            tokens.take(arity, f"the scope of factor {factor}")
        heads.append(place)
        place += int(arity) + 1
    tokens.position = place
    starts = np.array(heads, np.int64)
    return tokens.scopes(starts, tokens.numbers[starts].astype(np.int64), variables)


def write_uai(model: Model, path: Path) -> None:
    allowed_error = 1e-9 * model.spread / (model.n_variables + model.n_edges) or 1e-15

    def entries(costs: Floats) -> Floats:
        with np.errstate(all="ignore"):
            values = np.exp(-costs)
            lost = (np.abs(costs + np.log(values)) > allowed_error) | ((np.abs(costs) > 700) & (costs < np.inf))
        if lost.any():
            raise InputError(f"UAI holds exp(-cost), which would lose the cost {costs[lost][0]:g}. Write .LG or .npz.")
        return values

    _write(model, path, entries)


def write_lg(model: Model, path: Path) -> None:
    _write(model, path, lambda costs: np.maximum(0.0 - costs, _LOG_OF_ZERO))


def _write(model: Model, path: Path, entries: Callable[[Floats], Floats]) -> None:
    counts = model.counts
    shapes = counts[model.edges]
    if model.cutoff <= model.floor + model.spread:
        raise InputError(f"This format cannot hold the model's cutoff, {model.cutoff:g}. Write .npz.")
    if 24 * (count := counts.sum() + shapes.prod(axis=1).sum()) > LONGEST_TEXT:
        raise TooLarge(f"The file would list {count:,} entries; the limit is {LONGEST_TEXT // 24:,}. Write .npz.")
    # Factors may come in any order. Those of one shape are worked out together.
    distinct, kinds = np.unique(shapes, axis=0, return_inverse=True)
    alike = [np.flatnonzero(kinds.ravel() == kind) for kind in range(len(distinct))]
    with open_text(path, "w") as file:

        def write_table(table: list[str]) -> None:
            file.write(f"\n{len(table)}\n{' '.join(table)}\n")

        file.write(f"MARKOV\n{len(counts)}\n{' '.join(map(str, counts.tolist()))}\n{len(counts) + model.n_edges}\n")
        file.writelines(f"1 {a}\n" for a in range(len(counts)))
        file.writelines(f"2 {a} {b}\n" for edges in alike for a, b in model.edges[edges].tolist())
        for part in blocks(len(counts), model.n_labels):
            for row, labels in zip(_spelled(entries(model.unaries.rows(part))), counts[part], strict=True):
                write_table(row[:labels])
        for edges, (tall, wide) in zip(alike, distinct.tolist(), strict=True):
            for part in blocks(len(edges), tall * wide):
                for table in _spelled(entries(model.tables(edges[part], (tall, wide))).reshape(-1, tall * wide)):
                    write_table(table)


def _spelled(rows: Floats) -> list[list[str]]:
    """Each number as text. That is the slow part of writing, and most tables repeat a few numbers."""
    distinct, places = np.unique(rows, return_inverse=True)
    words = np.array(list(map(repr, distinct.tolist())), object)
    spelled: list[list[str]] = words[places].tolist()
    return spelled
