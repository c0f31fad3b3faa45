from . import datasets as datasets
from . import diffusion as diffusion
from . import lineup as lineup
from .errors import InputError as InputError

__version__: str
