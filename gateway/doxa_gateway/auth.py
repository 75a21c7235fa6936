"""Every route needs a token, unless it is marked as open."""

from collections.abc import Callable
from typing import Any, TypeVar

from flask import current_app, g, request

from doxa.errors import UnauthorizedError
from doxa.server.http.app import bearer_token, is_bearer
from doxa.server.tokens import DEFAULT_OWNER, TokenStore
from doxa_gateway.backend import backend

View = TypeVar("View", bound=Callable[..., Any])


def open_to_all(view: View) -> View:
    view.is_open = True  # type: ignore[attr-defined]
    return view


def authenticate() -> None:
    """Set `g.owner`. A browser's preflight carries no token, and reaches no view."""
    view = current_app.view_functions.get(request.endpoint or "")
    if getattr(view, "is_open", False) or request.method == "OPTIONS":
        return
    default, token = backend().default_token, bearer_token()
    if default and is_bearer(default):
        g.owner = DEFAULT_OWNER
    elif token and (owner := TokenStore(backend().deployment.store).owner(token)):
        g.owner = owner
    else:
        fault = "This token is unknown or revoked" if token else "This route needs a token"
        raise UnauthorizedError(
            f"{fault}. Send the header 'Authorization: Bearer TOKEN', with DOXA_TOKEN, the file "
            "`token` in the server's home folder, or a token from `doxa tokens add`."
        )
