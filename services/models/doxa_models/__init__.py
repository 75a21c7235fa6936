"""The model service: fit and predict."""
