"""Values as JSON holds them."""

import json
import math
import os
from typing import Any

from doxa.errors import InputError


def parse_json(name: str, text: str | bytes) -> Any:
    try:
        # The faster parsers refuse NaN or half an emoji, which real exports hold.
        return json.loads(text)
    except RecursionError:
        raise InputError(f"{name} is nested too deeply. Send flat tables and values.") from None
    except ValueError as error:
        raise InputError(f"{name} is not valid JSON: {error}.") from None


def plain(value: Any) -> Any:
    """The value as strict JSON holds it: no NumPy types, and None for NaN and infinity."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | range):
        return [plain(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value
