"""Weights that make a sample match a population."""
