import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sdtjax import InputError, diffusion, tables

RT = [0.5, 0.6, 0.7, 0.8]


def read(options=None, **columns):
    return diffusion.read(pd.DataFrame({"rt": RT, **columns}), **(options or {}))


def reasons(trials):
    return dict(tables.exclusions(trials).to_numpy().tolist())


@pytest.mark.parametrize(
    ("lower", "upper"),
    [
        (0, 1),
        (-1, 1),
        (1, 2),
        (False, True),
        ("FALSE", "true"),
        ("left", "Right"),
        ("wrong", "correct"),
    ],
)
def test_every_coding_gives_the_same_trials(lower, upper):
    trials = read(choice=[lower, upper, upper, lower], stimulus=[lower, lower, upper, upper])
    assert trials["choice"].tolist() == [0, 1, 1, 0]
    assert trials["stimulus"].tolist() == [0, 0, 1, 1]
    assert trials["correct"].tolist() == [1, 0, 1, 0]
    assert "upper boundary" in tables.notes(trials)[0]


def test_the_user_may_choose_the_upper_boundary():
    trials = read({"upper": "f"}, choice=list("fjjf"))
    assert trials["choice"].tolist() == [1, 0, 0, 1]
    assert trials["choice_original"].tolist() == list("fjjf")
    assert '"f" is the upper' in tables.notes(trials)[0]


def test_a_third_choice_names_its_row_and_the_remedy():
    table = pd.DataFrame({"rt": 0.5, "Key": [1, 2, 1, 9, 2], "subject": 9})
    with pytest.raises(InputError, match=r'"Key": 3 different.*row 3.*missing=\[9\]'):
        diffusion.read(table, choice="Key")
    trials = diffusion.read(table, choice="Key", missing=["9"])
    assert reasons(trials) == {"no choice": 1}
    assert (trials["subject"] == 9).all()


def test_bad_times_are_counted_by_reason():
    table = pd.DataFrame({"rt": ["512", "0", "-3", "-99", "Nan", "NA", "730"], "choice": 1})
    trials = diffusion.read(table)
    assert tables.usable(trials)["rt"].tolist() == [0.512, 0.73]
    assert reasons(trials) == {"zero or negative response time": 2, "no response time": 3}
    assert any("milliseconds" in note for note in tables.notes(trials))


@pytest.mark.parametrize(
    ("rt", "message"),
    [
        ([55, 60, 70], "seconds or milliseconds"),
        ([0.5] * 20 + [500] * 5, "mix seconds and milliseconds"),
        ([0.5, 0.6, 0.7, 999], "looks like a code"),
    ],
)
def test_doubtful_times_need_a_unit(rt, message):
    table = pd.DataFrame({"rt": rt, "choice": 1})
    with pytest.raises(InputError, match=message):
        diffusion.read(table)
    assert diffusion.read(diffusion.read(table, unit="s"))["rt"].tolist() == rt


def test_missed_trials_are_censored_under_a_deadline():
    table = pd.DataFrame({"rt": [400, None, 0, 2500, 300], "choice": [1, None, None, 0, None]})
    trials = diffusion.read(table, deadline="2")
    assert trials["rt"].tolist() == [0.4, np.inf, np.inf, np.inf, 0.3]
    assert trials["choice"].isna().tolist() == [False, True, True, True, True]
    assert reasons(trials) == {"no choice": 1}
    pd.testing.assert_frame_equal(diffusion.read(trials), trials)
    assert diffusion.read(table, deadline=2000)["deadline"].eq(2).all()


def test_accuracy_alone_makes_no_choice_or_stimulus():
    trials = read(correct=["TRUE", "FALSE", "TRUE", "TRUE"], stimulus=list("abcd"))
    assert trials["correct"].tolist() == [1, 0, 1, 1]
    assert not {"choice", "stimulus"} & set(trials)
    assert "stimulus" not in read(choice=[0, 1, 0, 1], correct=[1, 1, 0, 0])


def test_a_role_that_is_off_stays_off():
    trials = read({"stimulus": None, "confidence": None}, choice=1, Stimulus=0, confidence=3)
    trials.attrs = {}
    assert not {"stimulus", "confidence", "rating"} & set(diffusion.read(trials))


def test_hddm_layout_takes_no_abbreviations():
    trials = read(response=[0, 1, 1, 0], subj_idx=3, conf=["HC"] * 4, stim=["WW"] * 4)
    assert trials["choice"].tolist() == [0, 1, 1, 0]
    assert trials["subject"].eq(3).all()
    assert not {"confidence", "stimulus"} & set(trials)


def test_hddm_signed_times():
    table = pd.DataFrame({"rt": [-0.5, -0.6, -0.7, 0.8], "response": [0, 0, 0, 1]})
    assert diffusion.read(table)["rt"].tolist() == RT


def test_a_labs_own_exclusion_flags():
    assert reasons(read(choice=1, excluded=[0, 1, 0, 0])) == {"marked as excluded": 1}


def test_excluded_rows_may_hold_anything():
    table = pd.DataFrame(
        {"rt": ["n.a.", 0.5, 0.6], "choice": ["space", "f", "j"], "excluded": ["intro", None, None]}
    )
    assert tables.usable(diffusion.read(table))["choice"].tolist() == [0, 1]


def test_missing_confidence_excludes_nothing():
    trials = read(choice=1, confidence=[1, None, 2, 2], confidence_rt=[0.3, 0.4, 0, -1])
    assert trials["excluded"].isna().all()
    assert trials["confidence_rt"].isna().tolist() == [False, False, True, True]


def test_simulated_ratings_stand():
    assert read(choice=1, rating=[0, 3, 3, 5])["rating"].tolist() == [0, 3, 3, 5]


ROW = st.fixed_dictionaries(
    {
        "RT": st.sampled_from([350, 720, 1500, 0, -99, None]),
        "choice": st.sampled_from(["left", "RIGHT", None]),
        "confidence": st.sampled_from([1, 2, 5, None]),
    }
)


@given(st.lists(ROW, min_size=1, max_size=12), st.booleans())
def test_reading_keeps_everything_and_is_idempotent(rows, keeps_attrs):
    table = pd.DataFrame(rows, index=[5] * len(rows))
    before = table.copy()
    trials = diffusion.read(table, upper="right")
    pd.testing.assert_frame_equal(table, before)
    assert trials.index.equals(table.index)
    assert trials["RT"].equals(table["RT"])
    assert len(tables.usable(trials)) + tables.exclusions(trials)["rows"].sum() == len(table)
    trials.attrs = trials.attrs if keeps_attrs else {}
    for part in (trials, trials[:1], pd.concat([trials, trials])):
        pd.testing.assert_frame_equal(diffusion.read(part), part)


@pytest.mark.parametrize(
    ("options", "columns", "message"),
    [
        ({}, {}, "no column for choice"),
        ({"choice": "Respnse"}, {"Response": 1}, 'Did you mean "Response"'),
        ({"confidance": "c"}, {"choice": 1}, 'Did you mean "confidence"'),
        ({}, {"choice": list("fjfj"), "stimulus": list("lrlr")}, "label of its correct choice"),
        ({}, {"choice": "left"}, "either boundary"),
        ({}, {"correct": [1, 2, 1, 2]}, "2 in row 1 is not understood"),
        ({"deadline": -1}, {"choice": 1}, "not a positive time"),
    ],
)
def test_bad_input(options, columns, message):
    with pytest.raises(InputError, match=message):
        read(options, **columns)


def test_a_design_needs_no_responses():
    design = diffusion.read_design(pd.DataFrame({"stimulus": ["left", "right"]}), deadline=1.5)
    assert design[["stimulus", "deadline"]].to_numpy().tolist() == [[0, 1.5], [1, 1.5]]


def test_real_files_with_layouts_of_their_own(data):
    brightness = diffusion.read(data / "ratcliff1998_brightness.csv", subject="id")
    assert (brightness["choice"] == brightness["response_num"] - 1).all()
    assert "stimulus" not in brightness
    file = data / "hellmann2023_orientation.csv"
    orientation = diffusion.read(file, subject="participant", confidence="disc_rating")
    assert orientation["correct"].tolist() == pd.read_csv(file)["correct"].tolist()
    assert orientation["rt"].max() > 160
