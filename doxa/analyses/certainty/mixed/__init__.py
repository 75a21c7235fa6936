"""Linear and logistic regressions with random intercepts for up to two factors."""
