"""How common each misinformed belief is, and whether one goes with others."""
