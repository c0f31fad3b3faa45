"""Pleskac and Busemeyer's line study, with its usual exclusions."""

import pandas as pd

import sdtjax as sdt


def line_trials() -> pd.DataFrame:
    trials = sdt.datasets.load("pleskac2010_line")
    return sdt.diffusion.exclude(trials, rt=(0.3, None), confidence_rt=(0.15, None), sd=(None, 4))


def line_model(family: str) -> sdt.Model:
    chosen = sdt.diffusion.Marker() if family == "Marker" else sdt.diffusion.TwoStage("observed")
    return sdt.Model(chosen, "v ~ 0 + C(difficulty)", "a ~ 0 + instruction")
