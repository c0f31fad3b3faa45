import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sdtjax import InputError, datasets, diffusion, lineup, tables
from tests.lineup.witnesses import faces_from

ANSWER = st.sampled_from([-90, -40, 20, 50, 50, 80, np.nan])
WITNESS = st.tuples(st.lists(ANSWER, min_size=4, max_size=4), st.integers(0, 4))


def by_hand(answers, rule, threshold, stop):
    ids = [face for face, answer in enumerate(answers, 1) if answer > threshold]
    if not ids:
        return 0
    if rule == "highest":
        return max(ids, key=lambda face: answers[face - 1])
    firm = [face for face in ids if stop is not None and answers[face - 1] > stop]
    return ids[-1] if rule == "last" else (firm or ids)[0]


@pytest.mark.parametrize(
    ("rule", "stop"), [("first", None), ("first", 50), ("last", None), ("highest", None)]
)
@given(st.lists(WITNESS, min_size=1, max_size=5), st.sampled_from([-50, 0, 20]))
def test_rules_agree_with_a_loop(rule, stop, witnesses, threshold):
    answers, positions = zip(*witnesses, strict=True)
    faces = faces_from(answers, positions).sample(frac=1, random_state=0)
    lineups = lineup.score(faces, rule, threshold, stop=stop).sort_values("subject")
    for row, own, position in zip(lineups.itertuples(), answers, positions, strict=True):
        picked = by_hand(own, rule, threshold, stop)
        assert np.nan_to_num([row.picked, row.position]).tolist() == [picked, position]
        assert row.target_present == (position > 0)
        assert row.response == (
            "reject" if not picked else "suspect" if picked == position else "filler"
        )
        assert not picked or row.confidence == own[picked - 1]


def test_faces_as_showups():
    faces = faces_from([[30, 60, -10], [-20, 40, 70]], [2, 0])
    showups = tables.usable(lineup.score(faces, "showup"))
    assert showups["face"].tolist() == [2, 1, 2, 3]
    assert showups["response"].tolist() == ["suspect", "reject", "suspect", "suspect"]
    assert showups["confidence"].tolist() == [60, 20, 40, 70]
    remaining = tables.usable(lineup.score(faces, "remaining"))
    assert remaining[["subject", "face"]].to_numpy().tolist() == [[1, 1], [1, 2]]


def test_an_innocent_suspect_whom_nobody_picked_is_still_designated():
    faces = faces_from([[30, -5], [-20, 40]], [1, 0]).assign(is_suspect=[1, 0, 1, 0], lab="A")
    lineups = lineup.score(faces)
    assert lineups["designated"].all()
    assert lineups["lab"].tolist() == ["A", "A"]


def test_lineups_that_ended_early_need_their_design():
    faces = faces_from([[30, -5], [-20, 40]], [2, 0]).drop(index=1)
    with pytest.raises(InputError, match="size="):
        lineup.score(faces)
    with pytest.raises(InputError, match="target_present="):
        lineup.score(faces, size=2)
    lineups = lineup.score(faces.assign(target_present=[1, 0, 0], position=[2, 0, 0]), size=2)
    assert lineups.loc[0, ["target_present", "response", "position"]].tolist() == [1, "filler", 2]


def test_several_lineups_for_each_subject():
    faces = faces_from([[30, -5], [-20, 40]], [1, 0]).assign(subject=1, video=[1, 1, 2, 2])
    with pytest.raises(InputError, match="lineup="):
        lineup.score(faces)
    assert lineup.score(faces, lineup="video")["picked"].tolist() == [1, 2]


def test_wilsons_first_ids(data):
    faces = datasets.load("wilson2019_exp1")
    lineups = lineup.score(faces, bins=[0, 20, 40, 60, 80, 100])
    counts = pd.crosstab(lineups["target_present"], lineups["response"])
    assert counts.sum(axis=1).tolist() == [3272, 3258]
    assert (counts.loc[True, "suspect"], counts.loc[False, "filler"]) == (1687, 2229)
    assert {"rt", "choice", "stimulus", "correct", "rating"} <= set(diffusion.read(faces))


def test_faces_after_the_first_id_are_excluded():
    faces = lineup.until_first_id(faces_from([[-1, 2, 3], [-1, -2, -3]], [3, 0]))
    assert faces["excluded"].notna().tolist() == [False, False, True, False, False, False]


@pytest.mark.parametrize(
    ("answers", "threshold"), [([-1, 1, 2, 3], -2), ([9, 1, 2, 3], 0), ([-99, 1, 2, 3], -100)]
)
def test_the_confidence_of_an_id_is_never_taken_for_a_code(answers, threshold):
    faces = faces_from([[first, -6, -7, -8] for first in answers], [1] * 4)
    faces["confidence"] = np.where(faces.index == 1, 9 if threshold > -99 else 98, faces.confidence)
    lineups = lineup.score(faces, threshold=threshold)
    assert lineups["confidence"].tolist() == answers
    assert "has_no_codes" not in str(lineups.attrs)
