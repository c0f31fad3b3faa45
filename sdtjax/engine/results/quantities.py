"""Coefficients by the names that users know: parameters and their terms."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from sdtjax.engine.binding.bound import Binding
from sdtjax.errors import InputError, suggest


def find_term(parameter: str, labels: list[str], term: Any) -> int:
    """The place of `term`, which is a label such as "C(size)[6]" or just its level, 6."""
    if str(term) in labels:
        return labels.index(str(term))
    levels = [":".join(re.findall(r"\[(.*?)\]", label)) for label in labels]
    wanted = ":".join(map(str, term)) if isinstance(term, tuple) else str(term)
    matches = [index for index, level in enumerate(levels) if level in (wanted, f"{wanted}.0")]
    if len(matches) != 1:
        raise InputError(f'{parameter} has no single term "{term}". {suggest(term, labels)}')
    return matches[0]


class Coefficients(Mapping[Any, Any]):
    """One vector of reported values, as `derive` hands it to the user's function."""

    def __init__(self, binding: Binding, reported: np.ndarray) -> None:
        self._binding = binding
        self._values = {name: value[None] for name, value in binding.constants.fixed.items()}
        self._values |= {block.name: block.of(reported) for block in binding.layout.blocks}

    def __getitem__(self, key: Any) -> Any:
        name, *term = key if isinstance(key, tuple) else (key,)
        if name not in self._values:
            raise InputError(f'There is no parameter "{name}". {suggest(name, self._values)}')
        value, terms = self._values[name], self._binding.terms.get(name)
        if name in self._binding.scalars:
            value = value[:, 0]
        if not term:
            return value[0] if len(value) == 1 else value
        return value[find_term(name, terms.labels if terms else [], term[0])]

    def __contains__(self, name: object) -> bool:
        return name in self._values

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


def quantities(
    function: Callable[[Any], Any], binding: Binding, vectors: np.ndarray
) -> tuple[list[str], np.ndarray]:
    """The names of what `function` returns, and its values [vectors, quantities]."""

    def named(vector: np.ndarray) -> dict[Any, np.ndarray]:
        found = function(Coefficients(binding, vector))
        items = found.items() if isinstance(found, Mapping) else [("value", found)]
        return {name: np.asarray(value, float).ravel() for name, value in items}

    with np.errstate(all="ignore"):
        results = [named(vector) for vector in vectors]
    names = [
        f"{name}[{k + 1}]" if value.size > 1 else str(name)
        for name, value in results[0].items()
        for k in range(value.size)
    ]
    return names, np.array([np.concatenate(list(each.values())) for each in results])


def slopes(
    function: Callable[[Any], Any], binding: Binding, vectors: np.ndarray
) -> tuple[list[str], np.ndarray, np.ndarray]:
    """`quantities`, and their central differences [vectors, quantities, coefficients]."""
    count, size = vectors.shape
    step = 1e-6 * np.maximum(np.abs(vectors), 1e-3)[:, None]
    moves = np.vstack([np.zeros(size), np.eye(size), -np.eye(size)])
    near = vectors[:, None] + step * moves
    names, values = quantities(function, binding, near.reshape(-1, size))
    values = values.reshape(count, len(moves), -1)
    above, below = np.split(values[:, 1:], 2, axis=1)
    return names, values[:, 0], (above - below).mT / (2 * step)
