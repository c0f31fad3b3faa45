from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from sdtjax import lineup
from tests.lineup.witnesses import counts, normal_faces

AWKWARD = pd.concat([counts(group=r"$\bad{$"), counts(absent=(24, 0, 0), group="_<b>")])


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.mark.parametrize(
    "analysis",
    [
        lineup.roc,
        lineup.partial_auc,
        lineup.rates,
        partial(lineup.diagnosticity, cumulative=True),
        lineup.cac,
        lineup.posterior_guilt,
        lineup.information_gain,
    ],
)
def test_labels_stay_text_in_plots_and_pages(analysis):
    result = analysis(AWKWARD, "group", draws=20)
    ax = result.plot()
    ax.figure.canvas.draw()
    texts = ax.get_legend().get_texts() if ax.get_legend() else ax.get_xticklabels()
    assert any("_<b>" in text.get_text() for text in texts)
    assert ax.get_xlabel() and ax.get_ylabel()
    assert "_<b>" in repr(result)
    assert "<b>" not in result._repr_html_()


def test_the_plot_shows_the_table():
    result = lineup.roc(counts())
    _, ax = plt.subplots()
    assert result.plot(ax) is ax
    points = result.table[["false_id_rate", "hit_rate"]].to_numpy()
    np.testing.assert_allclose(ax.lines[0].get_xydata()[1:], points)


def test_a_fit_plot_has_three_panels_or_one():
    predicted = pd.concat([counts(hits=(10, 20, 30 + n), draw=n) for n in range(5)])
    panels = lineup.plot_fit(counts(), predicted)
    assert [ax.get_title() for ax in panels] == ["ROC", "Target present", "Target absent"]
    assert panels[0].lines[-2].get_ydata()[-1] == pytest.approx(0.62)
    _, ax = plt.subplots()
    assert lineup.plot_fit(counts(), predicted, ax) is ax


def test_a_fit_plot_of_graded_showups_runs_to_the_corner():
    observed, predicted = (
        lineup.score(normal_faces(400, size=1, seed=seed), bins=[0, 1, 9]) for seed in (0, 1)
    )
    assert lineup.plot_fit(observed, predicted)[0].lines[0].get_xydata()[-1].tolist() == [1, 1]
