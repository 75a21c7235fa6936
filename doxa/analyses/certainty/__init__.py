"""What predicts certainty during concept learning (Martí, 2021, chapter 2)."""
