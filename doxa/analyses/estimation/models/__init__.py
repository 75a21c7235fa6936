"""The models of estimates, and their leave-one-out predictions: arrays in, arrays out."""
