"""Sprig's keys and certificates."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from typing import Any

from cryptography import x509
from cryptography.exceptions import InternalError, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import dsa, ec, ed25519, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID

from argoplan.gotemplate.budget import spend
from argoplan.gotemplate.errors import TemplateError, excerpt
from argoplan.gotemplate.sprig.durations import DAY, MICROSECOND
from argoplan.gotemplate.sprig.encodings import decode_base64
from argoplan.gotemplate.text import from_bytes, to_bytes
from argoplan.gotemplate.values import Dict, Typed, wrap_int

_KEY_STEPS = 50_000
_LARGE_KEY_STEPS = 300_000
_SMALL_KEY_STEPS = 500
_LONGEST_KEY_PEM = 8192  # An RSA key of 8,192 bits fits. Checking a larger one can take minutes.
_CURVE_HASHES = {"secp384r1": hashes.SHA384, "secp521r1": hashes.SHA512}


class Certificate(Typed):
    go_type = "sprig.certificate"
    kind = "struct"

    def __init__(self, certificate: str, key: str) -> None:
        self.certificate = certificate
        self.key = key

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Certificate) and self.fields() == other.fields()

    def __hash__(self) -> int:
        return hash(self.certificate)

    def fields(self) -> Dict:
        return {"Cert": self.certificate, "Key": self.key}


@contextmanager
def _failing_as(what: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, UnsupportedAlgorithm, InternalError, x509.InvalidVersion) as error:
        raise TemplateError(f"{what}: {excerpt(str(error))}") from None


def _key_text(key: Any) -> str:
    formats = serialization.PrivateFormat
    layout = formats.PKCS8 if isinstance(key, ed25519.Ed25519PrivateKey) else formats.TraditionalOpenSSL
    return from_bytes(key.private_bytes(serialization.Encoding.PEM, layout, serialization.NoEncryption()))


def _gen_private_key(kind: str) -> str:
    spend(_LARGE_KEY_STEPS if kind in ("", "rsa", "dsa") else _SMALL_KEY_STEPS)
    if kind in ("", "rsa"):
        return _key_text(rsa.generate_private_key(65537, 4096))
    if kind == "dsa":
        return _key_text(dsa.generate_private_key(2048))
    if kind == "ecdsa":
        return _key_text(ec.generate_private_key(ec.SECP256R1()))
    return _key_text(ed25519.Ed25519PrivateKey.generate()) if kind == "ed25519" else f"Unknown type {kind}"


def _new_key() -> Any:
    spend(_KEY_STEPS)
    return rsa.generate_private_key(65537, 2048)


def _load_key(text: str) -> Any:
    if len(text) > _LONGEST_KEY_PEM:
        raise TemplateError(f"parsing private key: it is over the limit of {_LONGEST_KEY_PEM:,} bytes")
    spend(_SMALL_KEY_STEPS + len(text) ** 2 // 80)
    with _failing_as("parsing private key"):
        return serialization.load_pem_private_key(to_bytes(text), None)


def _load_certificate(text: str) -> x509.Name:
    """Its subject."""
    with _failing_as("error parsing certificate"):
        return x509.load_pem_x509_certificate(to_bytes(text)).subject


def _subject(common_name: str) -> x509.Name:
    # Go takes a name of any length, where the library warns of one over 64 characters.
    with warnings.catch_warnings(action="ignore"):
        parts = [x509.NameAttribute(x509.NameOID.COMMON_NAME, common_name, _validate=False)] if common_name else []
    return x509.Name(parts)


def _extensions(addresses: Sequence[Any], names: Sequence[Any], key: Any, *, is_ca: bool) -> list[tuple[Any, bool]]:
    """Each with whether it is critical."""
    spend(10 * (len(addresses) + len(names)))
    if not all(isinstance(item, str) for item in [*addresses, *names]):
        raise ValueError("an address or a name is not a string")
    spend(sum(map(len, [*addresses, *names])) // 16)
    usage = x509.KeyUsage(True, False, True, False, False, is_ca, False, False, False)  # Sign, encipher, sign for a CA.
    purposes = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH])
    extensions: list[tuple[Any, bool]] = [(usage, True), (purposes, False), (x509.BasicConstraints(is_ca, None), True)]
    if is_ca:
        extensions.append((x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False))
    if others := [*map(x509.DNSName, names), *(x509.IPAddress(ip_address(address)) for address in addresses)]:
        extensions.append((x509.SubjectAlternativeName(others), False))
    return extensions


def _issue(
    common_name: str,
    days: int,
    key: Any,
    addresses: Sequence[Any] = (),
    names: Sequence[Any] = (),
    *,
    issuer: Certificate | None = None,
    is_ca: bool = False,
) -> Certificate:
    signer = _load_key(issuer.key) if issuer else key
    now = datetime.now(UTC)
    with _failing_as("error creating certificate"):
        if not isinstance(signer, rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey | ed25519.Ed25519PrivateKey):
            raise ValueError("this type of key cannot sign")
        builder = x509.CertificateBuilder(
            issuer_name=_load_certificate(issuer.certificate) if issuer else _subject(common_name),
            subject_name=_subject(common_name),
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now,
            not_valid_after=now + timedelta(microseconds=wrap_int(days * DAY) // MICROSECOND),
        )
        for extension, critical in _extensions(addresses, names, key, is_ca=is_ca):
            builder = builder.add_extension(extension, critical)
        curve = signer.curve.name if isinstance(signer, ec.EllipticCurvePrivateKey) else ""
        digest: Any = (
            None if isinstance(signer, ed25519.Ed25519PrivateKey) else _CURVE_HASHES.get(curve, hashes.SHA256)()
        )
        return Certificate(
            builder.sign(signer, digest).public_bytes(serialization.Encoding.PEM).decode(), _key_text(key)
        )


def _gen_ca(name: str, days: int) -> Certificate:
    return _issue(name, days, _new_key(), is_ca=True)


def _gen_ca_with_key(name: str, days: int, key: str) -> Certificate:
    return _issue(name, days, _load_key(key), is_ca=True)


def _gen_self_signed(name: str, addresses: list[Any], names: list[Any], days: int) -> Certificate:
    return _issue(name, days, _new_key(), addresses, names)


def _gen_self_signed_with_key(name: str, addresses: list[Any], names: list[Any], days: int, key: str) -> Certificate:
    return _issue(name, days, _load_key(key), addresses, names)


def _gen_signed(name: str, addresses: list[Any], names: list[Any], days: int, ca: Certificate) -> Certificate:
    return _issue(name, days, _new_key(), addresses, names, issuer=ca)


def _gen_signed_with_key(
    name: str, addresses: list[Any], names: list[Any], days: int, ca: Certificate, key: str
) -> Certificate:
    return _issue(name, days, _load_key(key), addresses, names, issuer=ca)


def _build_custom_cert(encoded_certificate: str, encoded_key: str) -> Certificate:
    with _failing_as("unable to decode base64"):
        pair = Certificate(from_bytes(decode_base64(encoded_certificate)), from_bytes(decode_base64(encoded_key)))
    _load_certificate(pair.certificate)
    _load_key(pair.key)
    return pair


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "genPrivateKey": _gen_private_key,
    "genCA": _gen_ca,
    "genCAWithKey": _gen_ca_with_key,
    "genSelfSignedCert": _gen_self_signed,
    "genSelfSignedCertWithKey": _gen_self_signed_with_key,
    "genSignedCert": _gen_signed,
    "genSignedCertWithKey": _gen_signed_with_key,
    "buildCustomCert": _build_custom_cert,
}
