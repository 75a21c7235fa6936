"""Raking, and the prevalence of misinformed beliefs (Martí, 2021, chapter 4)."""
