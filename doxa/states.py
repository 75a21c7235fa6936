"""A job's states, apart from its records so that the client need not import Redis."""

UNFINISHED = ("queued", "running")
STATES = (*UNFINISHED, "succeeded", "failed", "canceled")
