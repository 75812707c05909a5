"""One file for each check of cells. Every module here has `fit(training) -> list[Check]`."""

import pkgutil
from functools import cache
from importlib import import_module
from types import ModuleType


@cache
def modules() -> list[ModuleType]:
    return [import_module(f"{__name__}.{each.name}") for each in pkgutil.iter_modules(__path__)]
