"""References that more than one analysis gives."""

MARTI_2021 = (
    "Martí, L. E. (2021). Certainty and the source of misinformed beliefs. Doctoral dissertation, "
    "University of California, Berkeley."
)
ZOU_BHATIA_2021 = (
    "Zou, W., & Bhatia, S. (2021). Judgment errors in naturalistic numerical estimation. "
    "Cognition, 211, 104647. https://doi.org/10.1016/j.cognition.2021.104647"
)
