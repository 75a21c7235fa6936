"""Belief and scaling errors in numerical estimates (Zou & Bhatia, 2021)."""
