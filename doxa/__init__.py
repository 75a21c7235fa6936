"""Analyses of what people believe and how sure they are."""

import pkgutil
from typing import TYPE_CHECKING, Any

__version__ = "0.3.0"

if TYPE_CHECKING:
    from doxa.api import example as example
    from doxa.api import fit as fit
    from doxa.api import load_model as load_model
    from doxa.api import predict as predict
    from doxa.api import run as run
    from doxa.api import save_model as save_model
    from doxa.client import Client as Client
    from doxa.errors import DoxaError as DoxaError
    from doxa.errors import InputError as InputError
    from doxa.result import Model as Model
    from doxa.result import Result as Result

# Imported on first use, so that `doxa --help` does not wait for pandas.
_MODULES = {
    "Client": "client",
    "DoxaError": "errors",
    "InputError": "errors",
    "Model": "result",
    "Result": "result",
    "example": "api",
    "fit": "api",
    "load_model": "api",
    "predict": "api",
    "run": "api",
    "save_model": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'doxa' has no attribute {name!r}")
    return pkgutil.resolve_name(f"doxa.{_MODULES[name]}:{name}")


def __dir__() -> list[str]:
    return [*_MODULES, "__version__"]
