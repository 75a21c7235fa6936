"""Frequent English words that are fit to print in a figure."""

import functools
import re

_OBSCENE = re.compile(
    r".*(fuck|shit|bitch|cunt).*|porn.*|piss.*|nigg(a|er)s?|ass(es|holes?)?|bastards?|bloody|boobs?"
    r"|butt|cocks?|crap|(god)?damn|dicks?|fag(got)?s?|lmao|pussy|sluts?|sucks?|tits|whores?|wtf"
)


@functools.cache
def frequent_words(count: int) -> tuple[str, ...]:
    """From the wordfreq package, the most frequent first."""
    import wordfreq

    words = wordfreq.top_n_list("en", 2 * count, "small")
    return tuple(word for word in words if not _OBSCENE.fullmatch(word))[:count]
