"""Runs joblib's tasks on a Dask cluster."""

import weakref
from contextlib import AbstractContextManager
from typing import Any

from .errors import OptionError

_SECONDS_TO_CONNECT = 10


class Cluster:
    """Holds a connection to a Dask scheduler.

    It connects when built, so that a wrong address is reported before any long work.
    """

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise OptionError(
                "--scheduler needs Dask: install rulescope with its extra [cluster]"
            ) from None
        if not address.strip():  # Dask would start a cluster of its own
            raise OptionError("--scheduler takes an address such as tcp://HOST:8786")
        try:
            self._client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError) as error:
            raise OptionError(f"no Dask scheduler answers at {address!r}: {error}") from error
        weakref.finalize(self, self._client.close)

    def as_backend(self) -> AbstractContextManager[Any]:
        """Return a context in which joblib sends its tasks to the cluster."""
        from joblib import parallel_config

        return parallel_config("dask", client=self._client)  # type: ignore[no-any-return]
