"""Latent classes of people who give any kind of answer, and the versions that they make."""
