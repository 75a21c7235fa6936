"""Where inputs, results, models and tokens are kept."""
