"""Sharing a gateway process between tokens, so that none can hold all of it.

Open routes, such as the health checks, take no slot, and some threads are always left for them.
"""

import collections
import contextlib
import threading
from collections.abc import Iterable, Iterator

from flask import Response, g, request

from doxa.errors import BusyError

# More than those who wait and those who work may take together.
THREADS = 900


class Slots:
    """Room for `total` requests at once, of which one owner may have `each`."""

    def __init__(self, total: int, each: int) -> None:
        self._total, self._each = total, each
        self._held: collections.Counter[str] = collections.Counter()
        self._freed = threading.Condition()

    def take(self, owner: str, wait: bool = True) -> bool:
        def is_free() -> bool:
            # The last slot is for an owner who has none, however many others are busy.
            room = self._total - self._held.total() - (self._held[owner] > 0)
            return room > 0 and self._held[owner] < self._each

        with self._freed:
            if taken := self._freed.wait_for(is_free, None if wait else 0):
                self._held[owner] += 1
            return taken

    def release(self, owner: str) -> None:
        with self._freed:
            self._held[owner] -= 1
            self._freed.notify_all()

    @contextlib.contextmanager
    def held(self, owner: str) -> Iterator[None]:
        self.take(owner)
        try:
            yield
        finally:
            self.release(owner)

    def paced(self, owner: str, pieces: Iterable[bytes]) -> Iterator[bytes]:
        """Each piece is made in a slot and sent outside it, since a client can be slow to read."""
        remaining = iter(pieces)
        while True:
            with self.held(owner):
                piece = next(remaining, None)
            if piece is None:
                return
            yield piece


# Each kind of work has its own, so that a token's slow requests do not hold up its quick ones.
reading = Slots(4, each=2)
drawing = Slots(3, each=2)
writing = Slots(4, each=1)
fitting = Slots(3, each=1)
asking = Slots(6, each=3)
waiting = Slots(320, each=192)
_requests = Slots(512, each=320)


def admit() -> None:
    """Count a request against its token until it is answered, unless it only asks about a job."""
    if "owner" not in g or request.blueprint == "jobs":
        return
    if not _requests.take(g.owner, wait=False):
        raise BusyError("This token has too many requests under way. Send fewer at once.")
    g.admitted = True


def dismiss(response: Response) -> Response:
    if g.pop("admitted", False):
        owner = g.owner
        response.call_on_close(lambda: _requests.release(owner))
    return response
