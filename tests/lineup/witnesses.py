"""Simulated witnesses and count tables, made without the package's own simulators."""

import numpy as np
import pandas as pd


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
