"""Find outliers with no labels and nothing to tune, by letting many detectors vote."""

import lazy_loader

__version__ = "0.2.0"

# The public names are listed in __init__.pyi. Each loads on first use, so that the command line
# starts without NumPy, numba or scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
