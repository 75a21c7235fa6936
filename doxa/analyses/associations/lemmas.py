"""English text as the base forms of its content words."""

import functools
import re
from collections.abc import Collection, Iterable, Sequence

_WORD = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)*")
# On scikit-learn's list of stop words, but they can be what a judgment rests on.
_CONTENT = "amount bill bottom cry detail empty fill fire full interest mill serious sincere system"
_CONTENT += " thick thin top"


def content_words(text: str) -> list[str]:
    """In lower case and in order, with no numbers, stop words or clitics such as 's."""
    tokens = _WORD.findall(text.lower().replace("’", "'"))
    return list(filter(None, map(_lemma, tokens)))


def phrases(texts: Iterable[str]) -> set[tuple[str, ...]]:
    """Each text's words, with and without what it has in brackets."""
    forms = (form for text in texts for form in (text, text.partition("(")[0]))
    return {tuple(content_words(form)) for form in forms} - {()}


def without(words: Sequence[str], unwanted: Collection[tuple[str, ...]], longest: int) -> list[str]:
    """The words that are no part of an unwanted phrase, of which none is over `longest` words."""
    kept = [True] * len(words)
    for length in range(1, longest + 1):
        for start in range(len(words) - length + 1):
            if tuple(words[start : start + length]) in unwanted:
                kept[start : start + length] = [False] * length
    return [word for word, keep in zip(words, kept, strict=True) if keep]


@functools.lru_cache(maxsize=100_000)
def _lemma(token: str) -> str | None:
    import simplemma

    word = token.partition("'")[0] if re.search(r"'(s|d|m|re|ve|ll)$", token) else token
    if token.endswith("n't") or word in _stop_words():
        return None
    lemma = simplemma.lemmatize(word, lang="en").lower()
    return None if lemma in _stop_words() or len(lemma) < 2 else lemma


@functools.cache
def _stop_words() -> frozenset[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return ENGLISH_STOP_WORDS - set(_CONTENT.split())
