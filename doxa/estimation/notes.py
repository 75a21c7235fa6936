"""Warnings that may hold for some domains only."""

from doxa.errors import listing


def phrase_notes(notes: list[tuple[str | None, str]], domains: int) -> list[str]:
    """Each warning once, headed by its domains unless it holds for all of them."""
    places: dict[str, list[str | None]] = {}
    for domain, note in notes:
        places.setdefault(note, []).append(domain)
    named = {domain for domain, _ in notes if domain is not None}
    return [
        note
        if None in where or len(set(where)) == len(named) == domains
        else f"In {listing(dict.fromkeys(where))}: {note}"
        for note, where in places.items()
    ]
