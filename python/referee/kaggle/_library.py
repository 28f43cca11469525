"""Imports only the parts of `kaggle_environments` that are used. Its own start-up loads every environment."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import re
import sys
from pathlib import Path
from typing import Any

from .._bridging import UnplayableError

PACKAGE = "kaggle_environments"
HOSTED_MODEL_CLIENT = re.compile(rb"^\s*(import|from) (litellm|openai|anthropic|vertexai|google)\b", re.MULTILINE)
REFUSED = {
    "werewolf|llm_20_questions|codenames": "calls a hosted model",
    "cabt|football|lux_ai_.*": "can hold only one game in a process",
    "open_spiel.*|chess": "is OpenSpiel's; use `python3 -m referee.openspiel`",
}


def defer_start_up() -> Any:
    """Returns the package, or None if it is not installed. Its `__init__` runs once a name such as `make` is used."""
    if PACKAGE in sys.modules:
        return sys.modules[PACKAGE]
    spec: Any = importlib.util.find_spec(PACKAGE)
    if spec is None:
        return None
    package: Any = importlib.util.module_from_spec(spec)

    def missing_attribute(name: str) -> Any:
        if name == "__version__":
            return importlib.import_module("importlib.metadata").version(PACKAGE)
        if (name.startswith("_") and name != "__all__") or importlib.util.find_spec(f"{PACKAGE}.{name}"):
            raise AttributeError(name)
        del package.__getattr__
        spec.loader.exec_module(package)
        return getattr(package, name)

    package.__getattr__ = missing_attribute
    sys.modules[PACKAGE] = package
    return package


@functools.lru_cache
def import_part(name: str) -> Any:
    try:
        defer_start_up()
        return importlib.import_module(f"{PACKAGE}.{name}")
    except ImportError as error:
        fix = "install it" if defer_start_up() else "run `pip install kaggle-environments`"
        raise UnplayableError(f"{error}; {fix}") from None


@functools.lru_cache
def import_environment(name: str) -> Any:
    """Refuses an environment before any of its code runs."""
    for pattern, reason in REFUSED.items():
        if re.fullmatch(pattern, name):
            raise UnplayableError(f"{name} {reason}")
    folders = {folder.name: folder for folder in Path(import_part("envs").__path__[0]).iterdir()}
    names = sorted(other for other, folder in folders.items() if (folder / f"{other}.py").is_file())
    if name not in names:
        offered = ", ".join(other for other in names if not re.fullmatch("|".join(REFUSED), other))
        raise UnplayableError(f"Kaggle has no environment named {name!r}; it has {offered}")
    if any(HOSTED_MODEL_CLIENT.search(file.read_bytes()) for file in folders[name].glob("*.py")):
        raise UnplayableError(f"{name} calls a hosted model")
    return import_part(f"envs.{name}.{name}")
