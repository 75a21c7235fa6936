import numpy as np
import pytest

from doxa.errors import InputError
from doxa.spaces.local import local_spaces

# In order of frequency, as in news: the company before the fruit, the country before the bird.
WORDS = [
    *["</s>", "China", "Apple", "Turkey", "France", "Japan", "NATO", "New_York", "bread", "rice"],
    *["cheese", "ice_cream", "apple", "turkey", "china", "france", "Bread", "Ice_Cream", "raw"],
    *["café", "iPhone", "##", "broccoli", "South", "Korea", "south", "Bill", "Gates", "bill"],
    *["हिन्दी", "Coca_Cola", "x_ray", "x", "ray", "fish", "chips", "And", "A", "s", "shepherd"],
    *["pie", "McDonald's", "vitamin", "Grey", "USA", "Usa", "IPHONE", "Iphone", "5"],
]
VECTORS = dict(zip(WORDS, np.eye(len(WORDS)), strict=True))
VECTORS["Bread"] = 0.8 * VECTORS["bread"] + 0.6 * VECTORS["Bread"]


@pytest.fixture
def lookup(install):
    install({word: 3 * vector for word, vector in VECTORS.items()} | {"cooked": -VECTORS["raw"]})
    return lambda *texts, case="auto": local_spaces().lookup(None, texts, case)


def test_apple_and_turkey_among_foods_are_the_foods(lookup):
    found = lookup("Apple", "Turkey", "Bread", "Rice", "Cheese", "Ice cream")
    assert found.case == "lower"
    assert found.matched == ["apple", "turkey", "bread", "rice", "cheese", "ice_cream"]
    assert found.ambiguous == ["Apple", "Turkey", "Ice cream"]
    np.testing.assert_array_equal(found.vectors, [VECTORS[word] for word in found.matched])


def test_china_among_countries_is_the_country(lookup):
    found = lookup("china", "france", "japan", "turkey")
    assert (found.case, found.matched) == ("title", ["China", "France", "Japan", "Turkey"])


def test_a_named_case_overrules_the_vote(lookup):
    assert lookup("China", "France", case="lower").matched == ["china", "france"]
    assert lookup("apple", "rice", "cheese", case="title").matched == ["Apple", "rice", "cheese"]
    with pytest.raises(InputError, match="auto, lower or title"):
        lookup("apple", case="upper")


def test_repeats_vote_once_and_phrases_vote_by_their_words(lookup):
    assert lookup("Apple", "Apple", "Apple", "rice", "bread").case == "lower"
    assert lookup("south korea", "bill gates").matched == ["South + Korea", "Bill + Gates"]


@pytest.mark.parametrize(
    ("text", "matched", "method"),
    [
        ("rice", "rice", "exact"),
        (" rice\n", "rice", "exact"),
        ("iPhone", "iPhone", "exact"),
        ("cafe\u0301", "café", "exact"),
        ("RICE", "rice", "variant"),
        ("nato", "NATO", "variant"),
        ("new  york", "New_York", "variant"),
        ("coca-cola", "Coca_Cola", "variant"),
        ("X–ray", "x_ray", "variant"),
        ("mcdonald’s", "McDonald's", "variant"),
        ("iphone", "iPhone", "variant"),
        ("USA", "USA", "exact"),
        ("fish and chips", "fish + chips", "words"),
        ("A Fish And Chips", "fish + chips", "words"),
        ("vitamin A", "vitamin + A", "words"),
        ("shepherd’s pie", "shepherd + pie", "words"),
        ("McDonald's 'chips'", "McDonald's + chips", "words"),
        ("and", None, "missing"),
        ("Rice (raw)", "rice + raw", "words"),
        ("rice_bread", "rice + bread", "words"),
        ("हिन्दी rice", "हिन्दी + rice", "words"),
        ("basmati rice", "rice", "partial"),
        ("raw, cooked", None, "missing"),
        ("42", None, "missing"),
        ("", None, "missing"),
        ("?!\ud800", None, "missing"),
    ],
)
def test_how_a_text_is_matched(lookup, text, matched, method):
    found = lookup(text, case="lower")
    assert (found.matched, found.method) == ([matched], [method])
    total = sum(VECTORS[word] for word in matched.split(" + ")) if matched else np.nan
    np.testing.assert_allclose(found.vectors[0], total / np.linalg.norm(total), atol=1e-7)


def test_an_item_that_exists_only_capitalised_is_marked(lookup):
    found = lookup("grey", "rice", "cheese", "fish", "grey pie", "NATO")
    assert (found.matched[0], found.ambiguous) == ("Grey", ["grey", "grey pie"])
    assert lookup("Grey", "Japan").ambiguous == []


def test_missing_items_get_near_spellings(lookup):
    found = lookup("Brocoli", "brocolli", "chesee", "icecream", "braed chese", "xylem")
    assert found.suggestions == {
        "Brocoli": ["broccoli"],
        "brocolli": ["broccoli"],
        "chesee": ["cheese"],
        "icecream": ["ice_cream"],
        "braed chese": ["bread cheese"],
    }


def test_no_texts(lookup):
    assert lookup().vectors.shape == (0, len(WORDS))
