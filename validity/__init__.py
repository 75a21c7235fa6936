"""How often findings are right, on simulated studies whose truth is known."""
