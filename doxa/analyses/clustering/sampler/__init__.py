"""Martí's model: the posterior over partitions of people who answer two-choice questions."""
