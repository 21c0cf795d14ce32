"""Waiting as a server asks, with status 429 or Retry-After."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from urllib3 import Retry, exceptions

from argoplan.tools.process import pause

if TYPE_CHECKING:
    from argoplan.remote.http import Response

PAUSES = (1.0, 2.0, 4.0, 8.0, 16.0)  # After each refusal in turn, where the server names no time.
MOST_SECONDS = 60


def asks_to_wait(response: "Response") -> bool:
    return response.status == 429 or (response.status == 503 and "Retry-After" in response.headers)


class Ration:
    """Of one host. Once that has asked us to wait, requests go one at a time, or they would use up each other's turns.

    When one request has waited in vain, no other waits. Each is still sent once, since it may carry a better login.
    """

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._resume_at = 0.0
        self._is_spent = False

    def send(self, request: Callable[[], "Response"]) -> "Response":
        response = None
        if not self._resume_at:
            response = request()
            if not asks_to_wait(response):
                return response
            self._postpone(response, PAUSES[0])
        with self._turn:
            deadline = time.monotonic() + MOST_SECONDS
            for seconds in PAUSES:
                if self._is_spent or self._resume_at > deadline:
                    break
                pause(self._resume_at - time.monotonic())
                response = request()
                if not asks_to_wait(response):
                    return response
                self._postpone(response, seconds)
            self._is_spent = True
        return response or request()

    def _postpone(self, response: "Response", seconds: float) -> None:
        with suppress(exceptions.InvalidHeader, ValueError, OverflowError):
            # A date has whole seconds, and the server's clock is not ours, so it may seem to have passed.
            seconds = float(Retry().parse_retry_after(response.headers.get("Retry-After", ""))) or seconds
        self._resume_at = max(self._resume_at, time.monotonic() + seconds)
