"""How well confidence tracks accuracy, in any task."""
