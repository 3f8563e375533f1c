"""Imports of optional dependencies."""

from importlib import import_module
from typing import Any


def require(module: str, extra: str) -> Any:
    """Import an optional dependency, or say which extra installs it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f"This needs {error.name}, which comes with the extra sktda-rank[{extra}]. "
            f'In a clone of the project, run: pip install ".[{extra}]"'
        ) from error
