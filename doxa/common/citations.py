"""References that more than one analysis gives."""

MARTI_2021 = (
    "Martí, L. E. (2021). Certainty and the source of misinformed beliefs. Doctoral dissertation, "
    "University of California, Berkeley."
)
