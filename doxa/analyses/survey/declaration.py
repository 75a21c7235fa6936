"""What the declarations of `raking` and `prevalence` share."""

RAKING_RESULTS = {
    "margins": "Each category's target, and its share before and after weighting.",
    "weights": "Each person's weight. Their mean is 1.",
    "exclusions": "Who was left out, and why.",
}
RAKING_REFERENCES = [
    "Deming, W. E., & Stephan, F. F. (1940). On a least squares adjustment of a sampled frequency "
    "table when the expected marginal totals are known. The Annals of Mathematical Statistics, "
    "11(4), 427–444.",
    "Deville, J.-C., Särndal, C.-E., & Sautory, O. (1993). Generalized raking procedures in survey "
    "sampling. Journal of the American Statistical Association, 88, 1013–1020.",
    "Holm, S. (1979). A simple sequentially rejective multiple test procedure. Scandinavian "
    "Journal of Statistics, 6(2), 65–70.",
    "Kish, L. (1965). Survey sampling. Wiley.",
]
