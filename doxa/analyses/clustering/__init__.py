"""How many versions of a concept people hold (Martí, 2021, chapter 3)."""
