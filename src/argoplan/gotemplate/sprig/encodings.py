"""Sprig's checksums, base 64 and base 32. A decoder that fails gives Go's error text as its result."""

import base64
import hashlib
import re
import zlib
from collections.abc import Callable
from typing import Any

from argoplan.gotemplate.text import from_bytes, to_bytes


def _checksum(algorithm: str) -> Callable[[str], str]:
    def checksum(text: str) -> str:
        return hashlib.new(algorithm, to_bytes(text), usedforsecurity=False).hexdigest()

    return checksum


def _adler32sum(text: str) -> str:
    return str(zlib.adler32(to_bytes(text)))


def _b64enc(text: str) -> str:
    return base64.b64encode(to_bytes(text)).decode()


def _b32enc(text: str) -> str:
    return base64.b32encode(to_bytes(text)).decode()


def _span(pattern: bytes, data: bytes, start: int = 0) -> int:
    match = re.compile(pattern).match(data, start)
    return match.end() if match else start


def decode_base64(text: str) -> bytes:
    """Raises ValueError with Go's message. Line breaks are skipped anywhere."""
    data = to_bytes(text)
    end = _span(rb"[A-Za-z0-9+/\r\n]*", data)
    digits = data[:end].translate(None, b"\r\n")
    fault = _base64_fault(data, end, len(digits) % 4)
    if fault is not None:
        raise ValueError(f"illegal base64 data at input byte {fault}")
    return base64.b64decode(digits + b"==")


def _base64_fault(data: bytes, end: int, spare_digits: int) -> int | None:
    if end == len(data):
        return end - spare_digits if spare_digits else None
    if data[end] != ord("=") or spare_digits < 2:
        return end
    end = _span(rb"=[\r\n]*", data, end)
    if spare_digits == 2:
        if not data.startswith(b"=", end):
            return end if end == len(data) else end - 1
        end = _span(rb"=[\r\n]*", data, end)
    return end if end < len(data) else None


def _b64dec(text: str) -> str:
    try:
        return from_bytes(decode_base64(text))
    except ValueError as error:
        return str(error)


def _base32_fault(data: bytes, end: int) -> int | None:
    spare_digits, left = end % 8, len(data) - end
    if not left:
        return end - spare_digits if spare_digits else None
    if data[end] != ord("=") or spare_digits < 2 or left > 8:
        return end
    if left < 8 - spare_digits:
        return len(data)
    padded_to = _span(rb"=*", data, end)
    if padded_to - end < 8 - spare_digits:
        return padded_to - 1
    return end if spare_digits in (3, 6) else None


def _b32dec(text: str) -> str:
    data = to_bytes(text).translate(None, b"\r\n")
    end = _span(rb"[A-Z2-7]*", data)
    fault = _base32_fault(data, end)
    if fault is not None:
        return f"illegal base32 data at input byte {fault}"
    return from_bytes(base64.b32decode(data[:end] + b"=" * (-end % 8)))


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "sha1sum": _checksum("sha1"),
    "sha256sum": _checksum("sha256"),
    "sha512sum": _checksum("sha512"),
    "adler32sum": _adler32sum,
    "b64enc": _b64enc,
    "b64dec": _b64dec,
    "b32enc": _b32enc,
    "b32dec": _b32dec,
}
