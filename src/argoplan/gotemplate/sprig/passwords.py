"""Sprig's password hashing, password derivation and AES."""

import base64
import hashlib
import hmac
import os
from collections.abc import Callable
from typing import Any

from argoplan.gotemplate.budget import spend
from argoplan.gotemplate.errors import TemplateError
from argoplan.gotemplate.sprig.encodings import decode_base64
from argoplan.gotemplate.text import from_bytes, to_bytes
from argoplan.gotemplate.values import Uint32

_HASH_STEPS = 50_000
_CIPHER_STEPS = 50
_BLOCK = 16

# The Master Password algorithm: each letter of a pattern stands for a class of characters.
_SCOPE = b"com.lyndir.masterpassword"
_LONG_SYLLABLES = [
    ("Cvcv", "Cvcv", "Cvcv"),
    ("Cvcc", "Cvcv", "Cvcv"),
    ("Cvcv", "Cvcc", "Cvcv"),
    ("Cvcv", "Cvcv", "Cvcc"),
    ("Cvcc", "Cvcc", "Cvcv"),
    ("Cvcv", "Cvcc", "Cvcc"),
    ("Cvcc", "Cvcv", "Cvcc"),
]
_PATTERNS = {
    "maximum": ["ano" + "x" * 17, "a" + "x" * 17 + "no"],
    "long": ["".join([*parts[:at], "no", *parts[at:]]) for parts in _LONG_SYLLABLES for at in (1, 2, 3)],
    "medium": ["CvcnoCvc", "CvcCvcno"],
    "short": ["Cvcn"],
    "basic": ["aaanaaan", "aannaaan", "aaannaaa"],
    "pin": ["nnnn"],
}
_CONSONANTS = "bcdfghjklmnpqrstvwxyz"
_LETTERS = "AEIOUaeiou" + _CONSONANTS.upper() + _CONSONANTS
_CLASSES = {
    "C": _CONSONANTS.upper(),
    "c": _CONSONANTS,
    "v": "aeiou",
    "a": _LETTERS,
    "n": "0123456789",
    "o": "@&%?,=[]_:-+*$#!'^~;()/.",
    "x": _LETTERS + "0123456789!@#$%^&*()",
}


def _bcrypt(password: str) -> str:
    import bcrypt

    if len(to_bytes(password)) > 72:
        return "failed to encrypt string with bcrypt: bcrypt: password length exceeds 72 bytes"
    spend(_HASH_STEPS)
    return bcrypt.hashpw(to_bytes(password), bcrypt.gensalt(10, b"2a")).decode()


def _htpasswd(user: str, password: str) -> str:
    return f"invalid username: {user}" if ":" in user else f"{user}:{_bcrypt(password)}"


def _scoped(text: str) -> bytes:
    return _SCOPE + len(to_bytes(text)).to_bytes(4) + to_bytes(text)


def _derive_password(counter: Uint32, kind: str, password: str, user: str, site: str) -> str:
    if kind not in _PATTERNS:
        return f"cannot find password template {kind}"
    spend(2 * _HASH_STEPS)
    key = hashlib.scrypt(to_bytes(password), salt=_scoped(user), n=32768, r=8, p=2, maxmem=2**26)
    choice, *seeds = hmac.digest(key, _scoped(site) + (counter % 2**32).to_bytes(4), "sha256")
    classes = [_CLASSES[letter] for letter in _PATTERNS[kind][choice % len(_PATTERNS[kind])]]
    return "".join(characters[seed % len(characters)] for characters, seed in zip(classes, seeds, strict=False))


def _cipher(password: str, vector: bytes) -> Any:
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

    spend(_CIPHER_STEPS)
    return Cipher(algorithms.AES(to_bytes(password)[:32].ljust(32, b"\0")), modes.CBC(vector))


def _encrypt_aes(password: str, text: str) -> str:
    if not text:
        return ""
    data = to_bytes(text)
    padding = _BLOCK - len(data) % _BLOCK
    vector = os.urandom(_BLOCK)
    encrypted = _cipher(password, vector).encryptor().update(data + bytes([padding]) * padding)
    return base64.b64encode(vector + encrypted).decode()


def _decrypt_aes(password: str, text: str) -> str:
    if not text:
        return ""
    try:
        data = decode_base64(text)
    except ValueError as error:
        raise TemplateError(str(error)) from None
    if len(data) <= _BLOCK or len(data) % _BLOCK:
        raise TemplateError("the input is not whole blocks")
    plain = _cipher(password, data[:_BLOCK]).decryptor().update(data[_BLOCK:])
    if plain[-1] > len(plain):
        raise TemplateError("the password is wrong, or the input is damaged")
    return from_bytes(plain[: len(plain) - plain[-1]])


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "bcrypt": _bcrypt,
    "htpasswd": _htpasswd,
    "derivePassword": _derive_password,
    "encryptAES": _encrypt_aes,
    "decryptAES": _decrypt_aes,
}
