"""Write this format version's sample files. Those of a released version are never written again."""

from pathlib import Path

import sdtjax as sdt
from sdtjax.engine.saving.storage import FORMAT_VERSION

design = sdt.design(60, subjects=4, target_present=[1, 0], size=1)
truth = {"mu": 1.5, "mu|subject": 0.4, "sigma": 1.2, "criteria": [0.0, 0.7, 1.4]}
model = sdt.Model(sdt.lineup.Ratings(), "mu ~ 1 + (1 | subject)", priors={"mu": ("Normal", (1, 2))})
items = model.simulate(design, truth, seed=1)

here = Path(__file__).parent
fit = sdt.Model(sdt.lineup.Ratings(), sigma=1.2).fit(items, by="subject")
fit.save(here / f"fit_v{FORMAT_VERSION}.nc")
model.sample(items, draws=50, chains=2, seed=7).save(here / f"posterior_v{FORMAT_VERSION}.nc")
