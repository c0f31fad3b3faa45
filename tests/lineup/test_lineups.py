import pandas as pd
import pytest

from sdtjax import InputError, lineup, tables

OURS = pd.DataFrame(
    {
        "target_present": [True, True, True, False, False],
        "response": ["suspect", "filler", "reject", "filler", "reject"],
        "confidence": [3, 1, 2, 2, None],
        "size": 6,
    }
)
COMPARED = ["target_present", "response", "size", "rating", "designated"]
PRESENCE = OURS["target_present"]

OTHER_LAYOUTS = {
    "pyWitness": (
        {
            "targetLineup": PRESENCE.map({True: "targetPresent", False: "targetAbsent"}),
            "responseType": OURS["response"] + "Id",
            "lineupSize": 6,
            "confidence": OURS["confidence"],
        },
        {},
    ),
    "sdtlu": (
        {
            "culprit_present": PRESENCE.map({True: "present", False: "absent"}),
            "id_type": OURS["response"],
            "lineup_size": 6,
            "conf_level": 4 - OURS["confidence"],
        },
        {"surest": "lowest"},
    ),
    "r4lineups": (
        {
            "target_present": PRESENCE.astype(str).str.upper(),
            "identification": OURS["response"],
            "suspect_pos": 1,
            "lineup_member": [1, 4, 0, 2, 0],
            "confidence": OURS["confidence"],
        },
        {"size": "6"},
    ),
    "codes": (
        {"TP": [2, 2, 2, 1, 1], "Answer": [1, 2, 3, 2, 3], "Confidence": OURS["confidence"]},
        {
            "target_present": "TP",
            "present": 2,
            "response": "Answer",
            "responses": [1, 2, 3],
            "size": 6,
        },
    ),
    "indicators": (
        pd.concat([OURS.drop(columns="response"), pd.get_dummies(OURS["response"])], axis=1),
        {"response": ["suspect", "filler", "reject"]},
    ),
}


@pytest.mark.parametrize("name", OTHER_LAYOUTS)
def test_layouts_give_the_same_lineups(name):
    columns, options = OTHER_LAYOUTS[name]
    lineups = lineup.read(pd.DataFrame(columns), **options)
    pd.testing.assert_frame_equal(lineups[COMPARED], lineup.read(OURS)[COMPARED])
    assert lineups["excluded"].isna().all()
    lineups.attrs = {}
    pd.testing.assert_frame_equal(lineup.read(lineups), lineups)


def test_the_direction_of_sdtlus_confidence_must_be_stated():
    table = pd.DataFrame(OTHER_LAYOUTS["sdtlu"][0])
    with pytest.raises(InputError, match="surest="):
        lineup.read(table)
    on_the_files_scale = lineup.read(table, [1, 2, 3], surest="lowest")
    assert on_the_files_scale["rating"].tolist()[:4] == [1, 0, 1, 1]


def test_a_pivot_of_counts(tmp_path):
    rows = ["confidence,10,90", "targetAbsent fillerId,4,1", "targetPresent suspectId,3,9"]
    (tmp_path / "counts.csv").write_text("\n".join(rows))
    lineups = lineup.read(tmp_path / "counts.csv", size=6)
    counts = lineups.set_index(["target_present", "rating"])["count"]
    assert counts.to_dict() == {(False, 0): 4, (False, 1): 1, (True, 0): 3, (True, 1): 9}


def test_designation_is_inferred_or_stated():
    assert not lineup.read(OURS)["designated"].any()
    assert lineup.read(OURS, designated="true")["designated"].all()
    picked = OURS.replace({"response": {"filler": "suspect"}})
    assert lineup.read(picked)["designated"].all()
    assert lineup.read(picked, designated=False)["response"][3] == "filler"
    assert not lineup.read(picked.assign(count=[1, 1, 1, 0, 1]))["designated"].any()


def test_showups_grade_their_rejections():
    table = pd.DataFrame(
        {
            "target_present": ["old", "old", "new", "new"],
            "response": ["yes", "no", "fillerId", "no"],
            "confidence": [3, -1, 1, -3],
        }
    )
    showups = lineup.read(table, size=1)
    assert showups["response"].tolist() == ["suspect", "reject", "suspect", "reject"]
    assert showups["rating"].tolist() == [1, 0, 0, 1]
    assert showups["designated"].all()


def test_no_confidence_is_one_rating():
    lineups = lineup.read(OURS, confidence=None)
    assert lineups["rating"].fillna(-1).tolist() == [0, 0, -1, 0, -1]
    assert len(tables.rating_labels(lineup.read(lineups))) == 1


def test_gaps_are_counted():
    table = OURS.assign(
        target_present=[1, None, 1, 0, 0], response=[None, *OURS["response"][1:]], count=10
    )
    counted = dict(tables.exclusions(lineup.read(table)).to_numpy().tolist())
    assert counted == {"no response": 10, "target presence not known": 10}


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"size": 31}, "from 1 to 30"),
        ({"size": 1}, "showup, but has a filler"),
        ({"position": 7}, "beyond the size"),
        ({"position": 0}, "first face is 1"),
        ({"position": 2, "picked": 3}, "row 0 does not agree"),
        ({"count": -2}, "not a count"),
        ({"target_present": [1, 1, 1, 2, 2]}, "present="),
        ({"response": ["yes", "no", "no", "no", "no"]}, "responses="),
        ({"response": ["suspect", "None", "None", "filler", "None"]}, "responses="),
    ],
)
def test_bad_input(columns, message):
    with pytest.raises(InputError, match=message):
        lineup.read(OURS.assign(**columns))


def test_a_design_needs_presence_and_size():
    design = pd.DataFrame({"target_present": ["TP", "TA"]})
    assert lineup.read_design(design, size=8)["target_present"].tolist() == [True, False]
    with pytest.raises(InputError, match="size=6"):
        lineup.read_design(design)


def test_real_files_with_layouts_of_their_own(data):
    horry = lineup.read(
        data / "horry2021_lineups.xlsx",
        target_present="TargPresence",
        response=["SusID", "FillerID", "NonID"],
        size=6,
    )
    assert len(tables.usable(horry)) == 896
    assert (horry["response"] == "reject").sum() == horry["NonID"].sum()
    showups = lineup.read(data / "wilson2018_verbal_showup.csv")
    assert (showups["rating"] == showups["confidence_original"].abs() - 1).all()
    assert len(tables.usable(lineup.read(data / "wilson2018_verbal_lineup.csv"))) == 780

    wide = pd.read_csv(data / "roc6_recognition.csv")
    long = wide.melt(["exp", "id"], var_name="cell", value_name="count")
    long[["target_present", "confidence", "response"]] = long.cell.str.extract(r"(\w+)_(\d)(\w+)")
    items = lineup.read(long, size=1, subject="id")
    surest_hits = items.query("target_present and response == 'suspect' and rating == 2")
    assert surest_hits["count"].tolist() == wide["OLD_3old"].tolist()
