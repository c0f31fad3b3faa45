from . import datasets as datasets
from . import diffusion as diffusion
from . import lineup as lineup
from .errors import InputError as InputError

__version__: str
from . import catalog as catalog
from . import tables as tables
from .catalog import load as load
from .engine import links as links
from .engine import priors as priors
from .engine.distribution import Observations as Observations
from .engine.family import Categorical as Categorical
from .engine.family import Family as Family
from .engine.family import Parameter as Parameter
from .engine.model import Model as Model
from .engine.results.compare import compare as compare
from .engine.results.fit import Fit as Fit
from .engine.results.posterior import Posterior as Posterior
from .engine.results.scenario import Scenario as Scenario
from .engine.saving.archive import Archive as Archive
from .engine.studies.power import power as power
from .engine.studies.recovery import recover as recover
from .engine.studies.recovery import recover_models as recover_models
from .tables.designs import design as design
from .tables.designs import design_like as design_like
