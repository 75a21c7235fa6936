"""Jobs' names, which are users' text: as they are kept, searched and used to name files."""

import re
import unicodedata
from typing import Any

from doxa.errors import InputError

NAME_CHARACTERS = 200
# File systems allow 255 bytes, and a figure's own name follows.
_STEM_BYTES = 100


def one_line(text: str) -> str:
    """Without control characters, which a terminal would obey, or runs of spaces."""
    kept = (" " if unicodedata.category(c) in ("Cc", "Cs") else c for c in text)
    return " ".join("".join(kept).split())


def checked_name(name: Any) -> str:
    text = one_line(str(name)) if type(name) in (str, int) else ""
    if not 0 < len(text) <= NAME_CHARACTERS:
        raise InputError(
            f"Give the job a name of 1 to {NAME_CHARACTERS} characters, as text.", parameter="name"
        )
    return text


def search_text(text: str) -> str:
    """Without capitals and accents, which a search ignores."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def file_stem(name: str) -> str:
    """The name's letters and digits, in any script, with hyphens for the rest."""
    kept = (c if c == "_" or unicodedata.category(c)[0] in "LMN" else "-" for c in name)
    stem = re.sub("-+", "-", "".join(kept)).encode()[:_STEM_BYTES].decode(errors="ignore")
    return stem.strip("-") or "job"
