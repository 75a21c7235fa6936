"""From the texts of one domain to their vectors, in a space that has a fixed vocabulary."""

import functools
import itertools
import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from doxa.spaces.interface import Case, Lookup, SpaceInfo
from doxa.spaces.vocabulary import Vocabulary

AMBIGUOUS_COSINE = 0.5
MOST_SUGGESTED = 100

# Word2Vec lacks these, and its `And` or `A` would say nothing about an item.
_FUNCTION_WORDS = {"a", "and", "of", "to"}
_PLAIN_PUNCTUATION = str.maketrans("‘’ʼ´`‐‑–—", "'''''----")

Forms = Callable[[str], dict[str, int]]


def match_texts(
    info: SpaceInfo, vocabulary: Vocabulary, matrix: NDArray, texts: Sequence[str], case: Case
) -> Lookup:
    forms: Forms = functools.cache(functools.partial(_forms, vocabulary))
    typed = [unicodedata.normalize("NFC", text).strip() for text in texts]
    settled = _settle_case(set(typed), forms) if case == "auto" else case
    vectors = np.full((len(texts), info.dimensions), np.nan, np.float32)
    matched: list[str | None] = [None] * len(texts)
    methods = ["missing"] * len(texts)
    ambiguous = {}
    for index, text in enumerate(typed):
        found, method = _match(text, settled, forms)
        rows = [forms(part)[word] for part, word in found]
        if not rows:
            continue
        vector = matrix[rows[0]] if len(rows) == 1 else _direction(matrix[rows])
        if vector is None:
            continue
        vectors[index], methods[index] = vector, method
        matched[index] = " + ".join(word for _, word in found)
        if any(
            _cases_differ(part, word, forms(part), matrix) or _only_capitalised(part, word, settled)
            for part, word in found
        ):
            ambiguous[texts[index]] = True
    missing = {texts[i]: typed[i] for i, method in enumerate(methods) if method == "missing"}
    suggestions = {
        text: near
        for text in itertools.islice(missing, MOST_SUGGESTED)
        if (near := _suggest(missing[text], vocabulary))
    }
    return Lookup(info, settled, vectors, matched, methods, list(ambiguous), suggestions)


def _settle_case(texts: set[str], forms: Forms) -> Literal["lower", "title"]:
    """Each text votes for its more frequent form. One that has neither lets its words decide."""

    def leaning(text: str) -> int:
        lower, title = (
            min(forms(text).get(form, np.inf) for form in _joinings([cased]))
            for cased in (text.lower(), _title(text))
        )
        return (title < lower) - (lower < title)

    votes = (leaning(text) or np.sign(sum(map(leaning, _words(text)))) for text in texts)
    return "title" if sum(votes) > 0 else "lower"


def _forms(vocabulary: Vocabulary, text: str) -> dict[str, int]:
    """The words, with their rows, that spell a text in any case and with any of its joints."""
    return {w: row for form in _joinings([text]) for w, row in vocabulary.forms(form).items()}


def _match(text: str, case: str, forms: Forms) -> tuple[list[tuple[str, str]], str]:
    """The parts of a text that were found, each with its word in the space, and the method."""
    if text in _FUNCTION_WORDS and text not in forms(text):
        return [], "missing"
    if (whole := _find(text, case, forms)) is not None:
        return [(text, whole)], "exact" if whole == text else "variant"
    words = _words(text)
    parts = [
        part
        for index, word in enumerate(words)
        if not _is_absent_function_word(words, index, forms)
        for part in ([word] if forms(word) else _without_clitics(word))
    ]
    found = [(part, word) for part in parts if (word := _find(part, case, forms)) is not None]
    return found, "words" if len(found) == len(parts) else "partial"


def _is_absent_function_word(words: list[str], index: int, forms: Forms) -> bool:
    word = words[index]
    is_letter = word.lower() == "a" and index > 0 and (word == "A" or index == len(words) - 1)
    return word.lower() in _FUNCTION_WORDS and not is_letter and word.lower() not in forms(word)


def _without_clitics(word: str) -> list[str]:
    """`shepherd's` gives `shepherd`, and `d'oeuvre` gives `oeuvre`."""
    return [piece for piece in word.split("'") if len(piece) > 1] or [word]


def _find(text: str, case: str, forms: Forms) -> str | None:
    if not (known := forms(text)):
        return None
    lower, title, earliest = text.lower(), _title(text), min(known, key=known.__getitem__)
    if text == earliest and text not in (lower, title):  # Such as USA, which is not Usa.
        return text
    cased = [title if case == "title" else lower, text, lower]
    return next((form for form in _joinings(cased) if form in known), earliest)


def _title(text: str) -> str:
    """`str.title` alone would write McDonald'S."""
    return re.sub(r"(?<=['’])S\b", "s", text.title())


def _joinings(texts: list[str]) -> list[str]:
    """Texts as they are, then with plain punctuation, then with each joint between their words."""
    if texts[0].isalnum():
        return texts
    plain = [text.translate(_PLAIN_PUNCTUATION) for text in texts]
    joined = [joint.join(text.split()) for joint in " _" for text in plain]
    # A hyphen between two characters is a joint too. One that leads is a minus sign.
    joined += [re.sub(r"(?<=\w)[-\s]+(?=\w)", "_", text) for text in plain]
    return list(dict.fromkeys(texts + joined))


def _words(text: str) -> list[str]:
    """Runs of letters, digits, inner apostrophes, and the marks that many scripts use as vowels."""
    runs = itertools.groupby(
        text.translate(_PLAIN_PUNCTUATION),
        lambda character: character == "'" or unicodedata.category(character)[0] in "LMN",
    )
    return [word for is_word, run in runs if is_word and (word := "".join(run).strip("'"))]


def _direction(vectors: NDArray) -> NDArray | None:
    """The mean at unit length, unless the vectors cancel."""
    mean = vectors.mean(axis=0, dtype=np.float64)
    length = np.linalg.norm(mean)
    return mean / length if length > 1e-6 else None


def _cases_differ(text: str, word: str, known: dict[str, int], matrix: NDArray) -> bool:
    # Upper case counts only where it was typed: in news it is mostly the noise of headlines.
    return len(known) > 1 and any(
        matrix[known[form]] @ matrix[known[word]] < AMBIGUOUS_COSINE
        for form in _joinings([text, text.lower(), _title(text)])
        if form in known
    )


def _only_capitalised(text: str, word: str, case: str) -> bool:
    """Among common nouns, `Grey` is probably a name. Inner capitals that were typed are meant."""
    is_meant = word == text and word != _title(text)
    return case == "lower" and word != word.lower() and not is_meant


def _suggest(text: str, vocabulary: Vocabulary) -> list[str]:
    """Near spellings of the whole text, or else of each word of a short phrase."""
    parts = _words(text)
    if (near := vocabulary.near_spellings(text)) or parts == [text] or len(parts) > 4:
        return near
    mended = [vocabulary.near_spellings(part, most=1) for part in parts]
    return [" ".join(word for (word,) in mended)] if mended and all(mended) else []
