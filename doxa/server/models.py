"""Fitted models in the store, each under its owner."""

from doxa.errors import ConflictError, NotFoundError
from doxa.framework.documents import model_document
from doxa.result import Model
from doxa.server.store import Store, is_id


class ModelStore:
    def __init__(self, store: Store, owner: str) -> None:
        self._store, self._folder = store, f"models/{owner}"

    def save(self, model_id: str, model: Model) -> None:
        self._store.save(self.key(model_id), model_document(model))

    def load(self, model_id: str) -> Model:
        try:
            return Model(id=model_id, **self._store.load(self.key(model_id)))
        except FileNotFoundError:
            raise _unknown(model_id) from None
        except (ValueError, TypeError, KeyError, AttributeError):
            raise ConflictError(
                f"The model {model_id} is damaged. Delete it, and fit it or rerun its job again."
            ) from None

    def check_exists(self, model_id: str) -> None:
        if not self._store.exists(self.key(model_id)):
            raise _unknown(model_id)

    def ids(self) -> list[str]:
        """Newest first. A job's models have the job's id, a hyphen and a number."""
        return self._store.names(self._folder)[::-1]

    def remove(self, model_id: str) -> None:
        self._store.remove(self.key(model_id))

    def key(self, model_id: str) -> str:
        if not is_id(model_id):
            raise _unknown(model_id)
        return f"{self._folder}/{model_id}"


def _unknown(model_id: str) -> NotFoundError:
    return NotFoundError(f"There is no model {model_id[:60]!r}. GET /v1/models lists yours.")
