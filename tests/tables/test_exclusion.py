import pandas as pd

from sdtjax import tables


def test_a_row_keeps_its_first_reason():
    table = pd.DataFrame({"x": [1, 2, 3, 4]}, index=[7, 7, 8, 9])
    marked = tables.exclude(tables.exclude(table, table.x < 2, "small"), table.x < 4, "not 4")
    assert tables.exclusions(marked).to_numpy().tolist() == [["small", 1], ["not 4", 2]]
    assert tables.usable(marked)["x"].tolist() == [4]
    assert "excluded" not in table
    assert len(tables.usable(table)) == 4
    assert tables.exclusions(table).empty


def test_counts_weigh_lineups_but_not_trials():
    table = pd.DataFrame({"count": [10, 5], "excluded": ["why", None]})
    assert tables.exclusions(table.assign(target_present=True))["rows"].tolist() == [10]
    assert tables.exclusions(table.assign(choice=1))["rows"].tolist() == [1]
