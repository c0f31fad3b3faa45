"""pyWitness's unequal-variance fits and its bootstrap, at their defaults."""

from typing import Any

import pyWitness

from benchmarks.timing import timed

_MODELS = {
    "Independent": pyWitness.ModelFitIndependentObservation,
    "Ensemble": pyWitness.ModelFitEnsemble,
    "Integration": pyWitness.ModelFitIntegration,
}


def _processed(file: str, bins: list[int]) -> Any:
    raw = pyWitness.DataRaw(file)
    raw.collapseContinuousData(column="confidence", bins=bins, labels=None)
    return raw.process()


def fit(file: str, bins: list[int], rule: str, steps: int) -> dict:
    model = _MODELS[rule](_processed(file, bins))
    model.setUnequalVariance()
    _, timing = timed(lambda: model.fit(maxiter=steps))
    estimates = {"mu": model.targetMean.value, "sigma": model.targetSigma.value}
    return timing._asdict() | estimates | {"chi2": model.chi2}


def bootstrap(file: str, bins: list[int], draws: int) -> dict:
    data = _processed(file, bins)
    _, timing = timed(lambda: data.calculateConfidenceBootstrap(nBootstraps=draws))
    area = {"pauc": data.pAUC, "lower": data.pAUC_low, "upper": data.pAUC_high}
    return timing._asdict() | area | {"draws": draws}
