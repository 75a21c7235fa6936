"""The one way in which a model declines a series."""


class UnfitError(Exception):
    """The model cannot be fitted to these data. The message completes "skipped because ..."."""
