import json
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import h5netcdf
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from pandas.testing import assert_frame_equal

import sdtjax as sdt
from sdtjax.engine.binding.bound import bind

SAVED = Path(__file__).parent / "saved"


@dataclass(frozen=True)
class Ratings(sdt.lineup.Ratings):
    """A user's own family, with the name of one of ours."""

    weights: tuple = ()
    transform: object = None


@pytest.fixture(scope="module")
def fit():
    design = sdt.design(100, target_present=[1, 0], size=6, group=["b/c", "=a"], delay=[1, 3, 8])
    design["group"] = pd.Categorical(design["group"], ["b/c", "=a"], ordered=True)
    model = sdt.Model(sdt.lineup.Sequential(stop=1), "mu ~ scale(delay)", sigma=0.9)
    lineups = model.simulate(design, {"mu": [1.5, -0.3], "criteria": [1.2, 1.6, 2.0]})
    lineups = sdt.lineup.read(lineups.assign(remark=[1, "two", None] * 400), bins=[0, 1, 2, 3])
    lineups.index = lineups.index[::-1] * 2
    lineups = sdt.tables.exclude(lineups, np.arange(len(lineups)) % 50 == 0, "practice")
    return model.fit(lineups, by="group")


@pytest.fixture
def old_fit(tmp_path):
    return Path(shutil.copy(SAVED / "fit_v1.nc", tmp_path))


def with_model(result, model):
    """The same estimates, under another model of the same form."""
    return replace(result, binding=bind(model, result.table, result.binding.members.columns))


def edit_model(path, **changes):
    with h5netcdf.File(path, "a") as file:
        file.attrs["model"] = json.dumps(json.loads(file.attrs["model"]) | changes)


def test_a_loaded_fit_behaves_as_the_original(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    loaded = sdt.load(tmp_path / "fit.nc")
    assert repr(loaded) == repr(fit)
    assert loaded.family == fit.family
    assert loaded.table.attrs == fit.table.attrs
    for read in (
        lambda each: each.table,
        lambda each: each.params,
        lambda each: each.predict(),
        lambda each: each.derive(lambda p: p["criteria"] - p["mu", "Intercept"]),
    ):
        assert_frame_equal(read(loaded), read(fit), check_exact=True)
    assert sdt.compare(original=fit, loaded=loaded)["delta_aic"].tolist() == [0, 0]
    curves = [each.plot()[0].lines[-2].get_ydata() for each in (fit, loaded)]
    np.testing.assert_array_equal(*curves)
    assert [path.name for path in tmp_path.iterdir()] == ["fit.nc"]


def test_a_version_1_fit_opens_and_scores_its_rows():
    fit = sdt.load(SAVED / "fit_v1.nc")
    assert (fit.by, fit.model.fixed) == (("subject",), {"sigma": 1.2})
    assert fit.log_prob().sum() == pytest.approx(fit.stats["loglik"].sum())


def test_a_version_1_posterior_opens_and_saves_again(tmp_path):
    old = sdt.load(SAVED / "posterior_v1.nc")
    assert (old.seed, old.model.priors) == (7, {"mu": ("Normal", (1, 2))})
    with xr.open_dataset(SAVED / "posterior_v1.nc", group="params") as labelled:
        np.testing.assert_allclose(old.params["estimate"], labelled["estimate"])
    old.save(tmp_path / "again.nc")
    new = sdt.load(tmp_path / "again.nc")
    assert repr(new) == repr(old)
    assert_frame_equal(new.by("subject"), old.by("subject"))
    assert_frame_equal(new.expected(draws=3), old.expected(draws=3))


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_arviz_opens_a_saved_posterior():
    import arviz

    draws = arviz.from_netcdf(str(SAVED / "posterior_v1.nc")).posterior["mu_subject"]
    assert dict(draws.sizes) == {"chain": 2, "draw": 50, "subject": 4}


def test_saving_a_fit_needs_no_arviz(old_fit):
    script = "import sys, sdtjax; sdtjax.load(sys.argv[1]).save(sys.argv[1]); print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", script, old_fit], capture_output=True, check=True)
    assert b"arviz" not in run.stdout.split()


def test_without_its_family_a_result_keeps_its_tables_and_draws(tmp_path):
    ours, path = sdt.load(SAVED / "posterior_v1.nc"), tmp_path / "own.nc"
    model = sdt.Model(Ratings(weights=(1, (2, 3))), "mu ~ 1 + (1 | subject)")
    with_model(ours, model).save(path)

    archive = sdt.load(path)
    assert isinstance(archive, sdt.Archive)
    assert_frame_equal(archive.params, ours.params)
    assert_frame_equal(archive.table, ours.table)
    np.testing.assert_array_equal(archive.draws["mu"], ours.idata.posterior["mu"])
    with pytest.raises(AttributeError, match="family=Ratings"):
        archive.predict()
    assert sdt.load(path, family=Ratings).model.family == model.family
    with pytest.raises(sdt.InputError, match=r"has weights=\(1, \(2, 3\)\)"):
        sdt.load(path, family=Ratings())
    with pytest.raises(sdt.InputError, match="is Ratings, not Wiener"):
        sdt.load(path, family=sdt.diffusion.Wiener)


def test_an_option_that_no_file_can_hold_comes_from_the_instance(old_fit):
    family = Ratings(transform=np.exp)
    with_model(sdt.load(old_fit), sdt.Model(family, sigma=1.2)).save(old_fit)
    with pytest.raises(sdt.InputError, match="cannot hold transform"):
        sdt.load(old_fit, family=Ratings)
    assert sdt.load(old_fit, family=family).family.transform is np.exp


@pytest.mark.parametrize("name", sdt.catalog.FAMILIES)
def test_every_family_is_rebuilt_from_its_saved_options(name):
    from sdtjax.engine.saving.storage import _describe, _options

    kind = sdt.catalog.find(name).family
    family = kind("procedure", {"a": "ensemble"}, stop=1) if name == "mixed" else kind()
    assert kind(**_options(json.loads(json.dumps(_describe(sdt.Model(family)))), kind)) == family


def test_a_formula_in_a_file_is_not_run(old_fit, tmp_path):
    marker = tmp_path / "ran"
    edit_model(old_fit, formulas=[f"mu ~ open('{marker}', 'w')"])
    assert "cannot call open()" in sdt.load(old_fit).reason
    assert not marker.exists()


@pytest.mark.parametrize("change", [{"fixed": {}}, {"options": {"retired": 1}}, {"family": "Gone"}])
def test_a_model_that_has_changed_since_still_gives_its_tables(old_fit, change):
    params = sdt.load(old_fit).params
    edit_model(old_fit, **change)
    archive = sdt.load(old_fit)
    assert isinstance(archive, sdt.Archive)
    assert_frame_equal(archive.params, params)


def test_a_save_that_fails_leaves_the_old_file(old_fit, monkeypatch):
    def fill_the_disk(tree, path, **options):
        path.write_bytes(b"half")
        raise OSError(28, "No space left on device")

    before, fit = old_fit.read_bytes(), sdt.load(old_fit)
    monkeypatch.setattr(xr.DataTree, "to_netcdf", fill_the_disk)
    with pytest.raises(sdt.InputError, match="No space left"):
        fit.save(old_fit)
    assert old_fit.read_bytes() == before
    assert list(old_fit.parent.iterdir()) == [old_fit]


def test_other_files_are_refused_by_name(old_fit, tmp_path):
    (tmp_path / "cut.nc").write_bytes(old_fit.read_bytes()[:2000])
    xr.Dataset({"x": 1}).to_netcdf(tmp_path / "other.nc", engine="h5netcdf")
    with h5netcdf.File(old_fit, "a") as file:
        file.attrs["format_version"] = 99
    for name, message in {
        "absent.nc": "no such file",
        "cut.nc": "is damaged",
        "other.nc": "not saved by sdtjax",
        old_fit.name: "Update sdtjax",
    }.items():
        with pytest.raises(sdt.InputError, match=message):
            sdt.load(tmp_path / name)
