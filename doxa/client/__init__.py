"""The Python client of a doxa server."""

from doxa.client.client import Client
from doxa.client.job import Job

__all__ = ["Client", "Job"]
