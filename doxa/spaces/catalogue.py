"""Which spaces a home folder has, and where. It imports nothing slow."""

import re
from dataclasses import dataclass
from pathlib import Path

from doxa.errors import InputError, suggestion

# The spaces that are fetched when they are first needed.
KNOWN = {
    "word2vec": "Word2Vec on Google News: 3,000,000 words and phrases, a download of 1.7 GB",
    "minilm": "all-MiniLM-L6-v2: encodes any phrase, a download of 90 MB",
}
# Stands for the default space wherever a name is needed, as in a route.
DEFAULT = "default"
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")


@dataclass(frozen=True)
class Catalogue:
    home: Path

    @property
    def folder(self) -> Path:
        return self.home / "spaces"

    def path(self, name: str, suffix: str = "space") -> Path:
        """A space's file, or with another suffix one that its installation uses."""
        if not _NAME.fullmatch(name) or name == DEFAULT:
            raise InputError(
                f"{name[:100]!r} cannot be the name of a space. A name has up to 64 letters, "
                f"digits, dots, hyphens and underscores, starts with a letter or digit, and is not "
                f"{DEFAULT!r}. Install a vector file with `doxa spaces add NAME FILE`.",
                parameter="space",
            )
        return self.folder / f"{name}.{suffix}"

    def names(self) -> list[str]:
        """The installed spaces and the known ones."""
        installed = (path.stem for path in self.folder.glob("*.space"))
        return sorted({*KNOWN, *filter(_NAME.fullmatch, installed)})

    def default(self) -> str:
        try:
            return (self.folder / DEFAULT).read_text("utf-8").strip()
        except FileNotFoundError:
            return "word2vec"

    def set_default(self, name: str) -> None:
        draft = self.path(name, "default")
        draft.write_text(f"{name}\n", "utf-8")
        draft.replace(self.folder / DEFAULT)

    def unknown(self, name: str) -> InputError:
        return InputError(
            f"Unknown space {name!r}. {suggestion(name, self.names())} "
            f"To install a vector file under that name, run `doxa spaces add {name} FILE`.",
            parameter="space",
            value=name,
        )
