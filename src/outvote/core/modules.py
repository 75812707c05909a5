"""Packages in which every file is one plug-in."""

import pkgutil
from functools import cache
from importlib import import_module
from types import ModuleType


@cache
def modules_of(package: ModuleType) -> list[ModuleType]:
    """In alphabetical order."""
    names = (each.name for each in pkgutil.iter_modules(package.__path__))
    return [import_module(f"{package.__name__}.{name}") for name in names]
