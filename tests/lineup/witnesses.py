"""Simulated witnesses and count tables, made without the package's own simulators."""

import numpy as np
import pandas as pd

from tests.agreement import assert_counts

CRITERIA = np.array([0.7, 1.3, 2.1])


def faces_from(signed, positions):
    """A table of faces from signed confidences [witness, face]. Position 0 is target absent."""
    signed = np.array(signed, dtype=float)
    witnesses, size = signed.shape
    face = np.tile(np.arange(1, size + 1), witnesses)
    return pd.DataFrame(
        {
            "subject": np.repeat(np.arange(witnesses), size),
            "face": face,
            "stimulus": face == np.repeat(positions, size),
            "choice": np.where(np.isnan(signed), np.nan, signed > 0).ravel(),
            "confidence": np.abs(signed).ravel(),
        }
    )


def normal_faces(witnesses, mu=1.5, criterion=1.0, size=6, seed=0):
    """Confidence is memory strength less the criterion."""
    rng = np.random.default_rng(seed)
    positions = rng.integers(1, size + 1, witnesses) * (np.arange(witnesses) % 2)
    strength = rng.normal(size=(witnesses, size)) + mu * (np.arange(size) + 1 == positions[:, None])
    return faces_from(strength - criterion, positions)


def counts(hits=(10, 20, 30), fillers=(6, 3, 1), absent=(24, 12, 6), lineups=(100, 100), **columns):
    """IDs at each confidence, from the lowest. The other lineups are rejected."""
    rows = [
        (present, response, confidence, count)
        for present, response, own in [
            (True, "suspect", hits),
            (True, "filler", fillers),
            (False, columns.pop("innocent", "filler"), absent),
        ]
        for confidence, count in enumerate(own, 1)
    ]
    rows.append((True, "reject", None, lineups[0] - sum(hits) - sum(fillers)))
    rows.append((False, "reject", None, lineups[1] - sum(absent)))
    table = pd.DataFrame(rows, columns=["target_present", "response", "confidence", "count"])
    return table.assign(**{"size": 6, **columns})


def lineups(
    rule,
    size=6,
    *,
    mu=1.4,
    sigma=0.8,
    criteria=CRITERIA,
    mu_innocent=0,
    rho=0,
    designated=False,
    stop=0,
    witnesses=24_000,
):
    """Counts of lineups. In a sequence, parameters may differ by face."""
    rng, each = np.random.default_rng(size), np.arange(witnesses)
    present, place = each % 2 == 0, each // 2 % size
    is_suspect = np.arange(size) == place[:, None]
    is_culprit = is_suspect & present[:, None]
    own = np.sqrt(np.where(is_culprit, np.square(sigma), 1) - rho)
    strength = np.where(is_culprit, mu, is_suspect * mu_innocent) + own * rng.normal(size=own.shape)
    strength += np.sqrt(rho) * rng.normal(size=(witnesses, 1))
    evidence = strength
    if rule == "ensemble" and size > 1:
        evidence = strength - strength.mean(axis=1, keepdims=True)
    elif rule == "integration":
        evidence = strength.sum(axis=1, keepdims=True) + 0 * strength
    ratings = np.sum(evidence[..., None] > criteria, axis=-1)
    # In a sequence, the first firm yes beats the first tentative one.
    rank = np.add(ratings > 0, ratings > stop, dtype=int) if rule == "sequential" else strength
    picked = rank.argmax(axis=1)
    is_id = ratings[each, picked] > 0
    has_suspect = present | designated | (size == 1)
    named = np.where(has_suspect & (picked == place), "suspect", "filler")
    table = pd.DataFrame(
        {
            "target_present": present,
            "size": size,
            "designated": designated,
            "position": np.where(has_suspect, place + 1, np.nan),
            "response": np.where(is_id, named, "reject"),
            "picked": np.where(is_id & (rule == "sequential"), picked + 1, np.nan),
            "confidence": np.where(is_id, ratings[each, picked], np.nan),
        }
    )
    return table.value_counts(dropna=False).reset_index()


def showups(criteria, mu=1.4, sigma=0.8, witnesses=20_000):
    """2K - 1 criteria make K ratings of a rejection, and K of an ID."""
    present = np.arange(witnesses) % 2 == 0
    noise = np.random.default_rng(0).normal(size=witnesses)
    step = np.digitize(np.where(present, mu + sigma * noise, noise), criteria) - len(criteria) / 2
    response = np.where(step > 0, "suspect", "reject")
    columns = {"target_present": present, "response": response, "confidence": np.ceil(abs(step))}
    return pd.DataFrame(columns).assign(size=1)


def assert_expected(result, data, columns=()):
    """The lineups are a plausible sample of what the result expects, in every cell."""
    keys = ["target_present", "response", "rating", *columns]
    cells = result.expected(keep=[name for name in columns if name != "picked"])
    tables = [result.family.read(data, result.table), cells]
    totals = [
        table.assign(count=table.get("count", 1)).fillna(-1).groupby(keys)["count"].sum()
        for table in tables
    ]
    seen, expected = totals[0].align(totals[1], fill_value=0)
    assert seen[expected == 0].sum() == 0
    assert_counts(seen.to_numpy(), expected.to_numpy() / seen.sum())
