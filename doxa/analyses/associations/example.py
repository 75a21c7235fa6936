"""Simulated ratings, lists and protocols about foods that seem rich or light."""

import numpy as np
import pandas as pd

from doxa.analyses.loocv.example import example as estimates_example
from doxa.analyses.loocv.example import simulated_ids
from doxa.framework.declarations import Example

# For each end, from the words that come to mind first to those that come last.
_WORDS = {
    "high": "cheese, steak, burger, bacon, cream, meat, butter, dessert, chocolate, grill, pizza, "
    "fried, dairy, greasy, fat, restaurant, feast, party, heavy, dinner",
    "low": "vegetable, seed, bean, leaf, plant, fruit, garden, crop, spinach, root, herb, green, "
    "tree, harvest, salad, organic, fresh, diet, water, lunch",
}
_SENTENCES = [
    "I thought of {} and {}, and then of {}.",
    "It made me think about {}, so I compared it with {} and {}.",
    "Mostly {}. I also remembered {} and {}.",
]


def example(rng: np.random.Generator, scale: float) -> Example:
    """Estimates, 50 people's ratings of 20 words, 200 lists of 10, and 48 pairs of protocols."""
    judged = estimates_example(rng, scale)
    words = {end: np.array(listed.split(", ")) for end, listed in _WORDS.items()}

    def people(count: int) -> list[str]:
        return simulated_ids(max(round(count * scale), 6))

    def recall(end: str, count: int) -> list[str]:
        return words[end][np.argsort(np.arange(20) + rng.gumbel(0, 6, 20))[:count]].tolist()

    ratings = [
        (person, word, round(np.clip(rng.normal(sign * (75 - 3 * rank), 22), -100, 100)))
        for person in people(50)
        for end, sign in (("high", 1), ("low", -1))
        for rank, word in enumerate(words[end][::2].tolist())
    ]
    lists = [
        (person, end, position + 1, word)
        for index, person in enumerate(people(200))
        for end in [("high", "low")[index % 2]]
        for position, word in enumerate(recall(end, 10))
    ]
    protocols = [
        (person, end, rng.choice(_SENTENCES).format(*recall(end, 3)))
        for person in people(48)
        for end in words
    ]
    tables = {
        "words": pd.DataFrame({"word": np.concatenate(list(words.values()))}),
        "ratings": pd.DataFrame(ratings, columns=["participant", "word", "rating"]),
        "lists": pd.DataFrame(lists, columns=["participant", "condition", "position", "word"]),
        "protocols": pd.DataFrame(protocols, columns=["participant", "condition", "text"]),
    }
    return Example({**judged.tables, **tables}, judged.params)
