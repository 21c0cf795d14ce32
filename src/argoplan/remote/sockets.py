"""Pools whose sockets an interrupt shuts, so that no thread goes on waiting for a silent server."""

import socket
from contextlib import suppress
from weakref import ref

from urllib3 import HTTPConnectionPool, HTTPSConnectionPool
from urllib3.connection import HTTPConnection, HTTPSConnection

from argoplan.tools import process

_opened: list[ref[socket.socket]] = []


class _Connection(HTTPConnection):
    def connect(self) -> None:
        super().connect()
        _opened.append(ref(self.sock))
        process.refuse_if_stopped()


class _TlsConnection(_Connection, HTTPSConnection):
    pass


class _Pool(HTTPConnectionPool):
    ConnectionCls = _Connection


class _TlsPool(HTTPSConnectionPool):
    ConnectionCls = _TlsConnection


POOL_CLASSES = {"http": _Pool, "https": _TlsPool}


def _shut_all() -> None:
    for reference in _opened:
        if isinstance(opened := reference(), socket.socket):
            with suppress(OSError):
                socket.socket.shutdown(opened, socket.SHUT_RDWR)  # Not TLS's own, whose state another thread is using.


process.on_stop.append(_shut_all)
