"""A result for readers: figures, the report and the bundle."""
