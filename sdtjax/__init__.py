"""Fast, exact models of decisions and confidence: eyewitness lineups and diffusion models."""

import lazy_loader

from sdtjax._startup import configure_jax

__version__ = "0.1.1"

configure_jax()

# The public names are listed in __init__.pyi, and imported when first used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
