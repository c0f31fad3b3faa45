"""Public data sets, ready to fit. They are downloaded once and checked, or read from a folder."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd

from sdtjax import diffusion, lineup
from sdtjax.errors import InputError, suggest

HOST = "https://raw.githubusercontent.com"

_PYWITNESS = "lmickes/pyWitness/e726dcfc09423d0e0ff7f46c8e3a711040293eba/data"
_WILSON = f"{_PYWITNESS}/published/2019_Wilson_Donnelly_Christenfeld_etal/JML-Wilson et al. (2019)"
_DATABASE = "nmningmei/decoding_confidence_dataset/ab330d4f6ba093aa65efa10ad26143eecf454a61/data"
_IN_DATABASE = "From the Confidence Database."
_WILSON_PAPER = (
    "Wilson, Donnelly, Christenfeld & Wixted (2019). Making sense of sequential lineups: An "
    "experimental and theoretical analysis of position effects. Journal of Memory and Language."
)


@dataclass(frozen=True)
class _Dataset:
    location: str  # repository, commit and path
    sha256: str
    citation: str
    read: Callable[[Path], pd.DataFrame]


def names() -> list[str]:
    """The data sets that `load` knows."""
    return list(_DATASETS)


def citation(name: str) -> str:
    """Whom to cite for a data set, and the repository that it comes from."""
    dataset = _find(name)
    repository = "/".join(dataset.location.split("/")[:2])
    return f"{dataset.citation} File: github.com/{repository}."


def load(name: str) -> pd.DataFrame:
    """A data set with its role columns: faces, lineups or trials.

    If the environment variable SDTJAX_DATA names a folder, `<name>.csv` is read from there.
    """
    return _find(name).read(path(name))


def path(name: str) -> Path:
    """The data set's own file, as its authors published it."""
    import pooch

    dataset, file = _find(name), f"{name}.csv"
    if folder := os.environ.get("SDTJAX_DATA"):
        local = Path(folder).expanduser() / file
        if not local.is_file():
            raise InputError(
                f"SDTJAX_DATA names {folder}, which has no {file}. Add it, or unset it."
            )
        if pooch.file_hash(str(local)) != dataset.sha256:
            raise InputError(f"{local} is not the published file. Replace it, or use `read` on it.")
        return local
    url = f"{HOST}/{quote(dataset.location)}"
    try:
        return Path(pooch.retrieve(url, dataset.sha256, file, pooch.os_cache("sdtjax")))
    except (OSError, ValueError) as error:  # no network, or a wrong checksum
        raise InputError(
            f"{name} could not be downloaded ({error}). Save {url} as {file} in a folder, and "
            "name that folder in the environment variable SDTJAX_DATA."
        ) from None


def _find(name: str) -> _Dataset:
    if name not in _DATASETS:
        raise InputError(f'There is no data set "{name}". {suggest(name, _DATASETS)}')
    return _DATASETS[name]


def _wilson_faces(file: Path) -> pd.DataFrame:
    """The files have a row for each witness, and leave `fill{k}` blank where the suspect stood."""
    wide = pd.read_csv(file)
    has_showups = "condition" in wide
    is_present = wide["condition" if has_showups else "lineupType"] == "Target Present"
    is_showup = wide["lineupType"] == "Showup"
    position = wide["suspectPosition"].astype(str).str.extract(r"(\d)")[0].astype(float)
    position = position.mask(is_showup & is_present, 1)
    fields = {"choice": "ID", "confidence": "Conf"} | ({} if has_showups else {"rt": "RT"})
    places = []
    for face in range(1, 7):
        answers = {
            role: wide[f"fill{face}{field}"].mask(position == face, wide[f"suspect{field}"])
            for role, field in fields.items()
        }
        place = pd.DataFrame(
            {
                "subject": wide["subNum"],
                "procedure": np.where(is_showup, "showup", "sequential"),
                "size": np.where(is_showup, 1, 6),
                "target_present": is_present,
                "face": face,
                "stimulus": position == face,
                **answers,
            }
        )
        places.append(place[place["size"] >= face])
    faces = lineup.read_faces(pd.concat(places).sort_index(kind="stable").reset_index(drop=True))
    return faces.drop(columns=faces.filter(like="_original").columns)


def _line_trials(file: Path) -> pd.DataFrame:
    trials = diffusion.read(
        file,
        rt="ProbeChoice.RT",
        correct="ProbeChoice.ACC (0 = wrong; 1 = correct)",
        confidence="ConfResp",
        confidence_rt="ProbeConf.RT",
    )
    return trials.assign(
        difficulty=trials["Difficulty(1 hard to 6 easiest)"],
        instruction=trials["SACondition"].str.lower(),
        session=trials["Session"],
    )


def _recognition(file: Path) -> pd.DataFrame:
    items = lineup.read(
        file,
        target_present="Stimulus",
        response="Response",
        size=1,
        subject="Subj_idx",
        rt="RT_decConf",
    )
    return items.assign(condition=items["Condition"])


def _trials(file: Path, **aliases: str) -> pd.DataFrame:
    """A file in a layout that we know, with readable names for its conditions."""
    trials = diffusion.read(file)
    return trials.assign(**{alias: trials[name] for alias, name in aliases.items()})


_DATASETS = {
    "wilson2019_exp1": _Dataset(
        f"{_WILSON} Exp 1 data.csv",
        "fde0d442deea430f1dadc6328d296bcfd5889a06f5274484b48b01d81bf93f8a",
        _WILSON_PAPER,
        _wilson_faces,
    ),
    "wilson2019_exp2": _Dataset(
        f"{_WILSON} Exp 2 data.csv",
        "378209e0fb9eec12910e2bfb73fbe32486a0dd43f9811b7fa9ba0ce4b0854a52",
        _WILSON_PAPER,
        _wilson_faces,
    ),
    "sealecarlisle2019_simultaneous": _Dataset(
        f"{_PYWITNESS}/tutorial/test1.csv",
        "d4c40de62c34519fcda7a25ac5ad5217bb8f788e8f025499be5846946cac1724",
        "Seale-Carlisle et al. (2019).",
        lineup.read,
    ),
    "sealecarlisle2019_designated": _Dataset(
        f"{_PYWITNESS}/tutorial/test1ds.csv",
        "dba6aaac285940d4add40f251e076020d09897f6d8f2ca157cff21c0bbb0cdcf",
        "Seale-Carlisle et al. (2019), with 29 IDs relabelled by pyWitness to show a format.",
        lineup.read,
    ),
    "gronlund2009_sequential": _Dataset(
        f"{_PYWITNESS}/published/2020_CohensStarnsRotello/gronlund_data.csv",
        "cd751e93ff1dd742bc9a854d868c3989db44fa7f086cc406364438b7e7975bdf",
        "Gronlund et al. (2009).",
        partial(lineup.read, surest="lowest"),
    ),
    "kantner2010_recognition": _Dataset(
        f"{_DATABASE}/data_Kantner_2010.csv",
        "35ac1de57810b83c215b4427f057f361954a01bbceb84e5a06ff6189209e289c",
        f"Kantner & Lindsay (2010). {_IN_DATABASE}",
        _recognition,
    ),
    "pleskac2010_line": _Dataset(
        "SeHellmann/MaterialsTimeInConfidence/7dfc3ecc53462ce4d31fe046460408c7c168e405/"
        "EmpiricalStudy/SAT_Analysis/LineStudyData.CSV",
        "76c75e3184eeec793b03d5ac33292fa0581e73dac20ac0f35deef7a1cd64d36c",
        "Pleskac & Busemeyer (2010). Two-stage dynamic signal detection: A theory of choice, "
        "decision time, and confidence. Psychological Review.",
        _line_trials,
    ),
    "cavanagh2011_conflict": _Dataset(
        "hddm-devs/hddm/19feaa9849619931d306094b48d9803ef9c8d0bd/"
        "hddm/examples/cavanagh_theta_nn.csv",
        "52193c5a6f7a1712369dfa5d6df10007fa49d8b8d501a0cbc4a3c58046314706",
        "Cavanagh et al. (2011).",
        partial(_trials, conflict="conf"),
    ),
    "law_motion": _Dataset(
        "SeHellmann/dynConfiR_Paper/a6fc83935add7a58cc23085d30669ccf2339c57c/"
        "application_Law/data_Law_unpub.csv",
        "f9a215501c19bb15932ec4360516fdb21ac41143a7eb98fce41e0604bbd3ad73",
        "F. H. F. Law, unpublished.",
        _trials,
    ),
    "kvam2015_motion": _Dataset(
        f"{_DATABASE}/data_Kvam_2015_ch.csv",
        "d7c0c1a701edd44808fa73a93c4f86facab5a44a7679c8e60d64946587b31a28",
        f"Kvam, Pleskac, Yu & Busemeyer (2015). {_IN_DATABASE}",
        partial(_trials, coherence="Coherence", prompt_time="Prompt_time"),
    ),
    "lempert2015_clicks": _Dataset(
        f"{_DATABASE}/data_Lempert_2015.csv",
        "d110489b9b3e4d891f78f02d28ed02b23f5c6725a10faee98ba9cebf3d63a140",
        f"Lempert, Chen & Fleming (2015). {_IN_DATABASE}",
        partial(_trials, coherence="Coherence"),
    ),
    "massoni2017_dots": _Dataset(
        f"{_DATABASE}/data_Massoni_2017.csv",
        "c0da3dc51bbc5bc41e02d2b81b9608c8d4839a61200121528c6f4c196d6bf942",
        f"Massoni & Roux (2017). {_IN_DATABASE}",
        partial(_trials, difficulty="Difficulty"),
    ),
    "siedlecka_memory": _Dataset(
        f"{_DATABASE}/data_Siedlecka_unpub.csv",
        "2b0ab9d4bd79bd50ff2a483683d24cd6d9c5780893995fa0e1ba5b8d32433356",
        f"M. Siedlecka, unpublished. {_IN_DATABASE}",
        partial(_trials, difficulty="Difficulty"),
    ),
}
