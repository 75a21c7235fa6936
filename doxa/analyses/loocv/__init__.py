"""Which model best predicts the estimate of an item that it has not seen."""
