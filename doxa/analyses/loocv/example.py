"""Simulated studies of calorie estimates. The foods are real words; every number is made up."""

import numpy as np
import pandas as pd

from doxa.framework.declarations import Example

# For each group: a typical simulated truth, what people take it to be, and its foods.
_GROUPS = [
    (30, 50, "lettuce, spinach, cabbage, broccoli, celery, cucumber, kale, zucchini, radish, "
     "asparagus, cauliflower, carrot, onion, tomato, eggplant, turnip, leek, beet, pumpkin, "
     "mushroom"),
    (55, 70, "apple, banana, pear, peach, plum, cherry, grape, orange, lemon, mango, pineapple, "
     "strawberry, raspberry, blueberry, watermelon, apricot, kiwi, papaya, grapefruit, melon"),
    (590, 130, "almond, walnut, cashew, pecan, hazelnut, peanut, pistachio, macadamia, chestnut, "
     "sesame, flaxseed, sunflower seeds, pumpkin seeds, pine nuts, brazil nuts, chia seeds, "
     "peanut butter, almond butter, hemp seeds, poppy seeds"),
    (230, 400, "beef, pork, lamb, bacon, sausage, ham, steak, salami, veal, chicken, turkey, duck, "
     "venison, meatball, pepperoni, ribs, brisket, hamburger, hot dog, meatloaf"),
    (130, 230, "salmon, tuna, cod, trout, shrimp, crab, lobster, oyster, sardine, mackerel, "
     "herring, haddock, halibut, squid, scallop, mussel, clam, anchovy, tilapia, octopus"),
    (380, 380, "cake, brownie, cookie, doughnut, cheesecake, chocolate, fudge, cupcake, muffin, "
     "pie, pudding, ice cream, caramel, toffee, waffle, pancake, tiramisu, eclair, candy, custard"),
    (340, 120, "rice, oats, barley, quinoa, millet, rye, wheat, couscous, bulgur, buckwheat, "
     "cornmeal, bran, granola, muesli, bread, pasta, noodles, semolina, flour, cereal"),
    (260, 400, "cheddar, mozzarella, parmesan, brie, feta, gouda, ricotta, butter, cream, yogurt, "
     "milk, buttermilk, sour cream, cream cheese, cottage cheese, camembert, mascarpone, "
     "provolone, blue cheese, goat cheese"),
    (170, 80, "lentils, chickpeas, black beans, kidney beans, soybeans, peas, tofu, hummus, "
     "edamame, lima beans, pinto beans, split peas, tempeh, fava beans, navy beans, mung beans, "
     "baked beans, green beans, bean sprouts, white beans"),
    (45, 280, "cola, lemonade, milkshake, smoothie, beer, wine, cider, latte, cappuccino, cocoa, "
     "soda, orange juice, apple juice, iced tea, ginger ale, root beer, punch, champagne, "
     "cocktail, energy drink"),
]  # fmt: skip


def example(rng: np.random.Generator, scale: float) -> Example:
    """50 people judge 200 foods. They misjudge whole groups, and compress what they believe."""
    foods = [(food, *group[:2]) for group in _GROUPS for food in group[2].split(", ")]
    items, typical, supposed = (np.array(column) for column in zip(*foods, strict=True))
    truth = np.round(typical * rng.lognormal(0, 0.25, len(items)))
    believed = supposed * (truth / typical) ** 0.2 * rng.lognormal(0, 0.08, len(items))
    people = max(round(50 * scale), 3)
    exponent, level = rng.normal(0.75, 0.1, (people, 1)), rng.lognormal(0, 0.25, (people, 1))
    noise = rng.lognormal(0, 0.4, (people, len(items)))
    estimates = pd.DataFrame(
        {
            "participant": np.repeat(simulated_ids(people), len(items)),
            "item": np.tile(items, people),
            "estimate": np.ceil(170 * level * (believed / 170) ** exponent * noise).ravel(),
            "truth": np.tile(truth, people),
        }
    )
    return Example({"estimates": estimates}, {"space": "minilm"})


def simulated_ids(people: int) -> list[str]:
    return [f"sim{person + 1:03}" for person in range(people)]
