"""polars' threads do not survive a fork, and a child that waits for them hangs."""

import os

from ..errors import NotAvailableError

_users: list[int] = []


def require_polars_threads() -> None:
    if not _users:
        _users.append(os.getpid())
    if _users[0] != os.getpid():
        raise NotAvailableError.of("forked")
