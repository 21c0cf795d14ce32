"""Certificates that Go accepts, and that Python 3.13 refuses by default."""

import datetime
import ipaddress
import ssl

import urllib3.connection
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

NAME = "api.invalid"
_NAMES = [x509.DNSName(NAME), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]


def issue(file, issuer=None, *, is_authority=False):
    """With no key identifiers and no key usage, as older clusters have them, and as strict verification refuses."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string(f"CN={file.name}")
    signer, signer_key = issuer or (name, key)
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    extension = x509.BasicConstraints(True, None) if is_authority else x509.SubjectAlternativeName(_NAMES)
    draft = x509.CertificateBuilder(signer, name, key.public_key(), 1, now - day, now + day)
    certificate = draft.add_extension(extension, critical=False).sign(signer_key, hashes.SHA256())
    secret = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    file.write_bytes(certificate.public_bytes(Encoding.PEM) + secret)
    return name, key


def server_context(folder):
    """Its authority, which is no root, is in the file `authority`."""
    authority = issue(folder / "authority", issue(folder / "root", is_authority=True), is_authority=True)
    issue(folder / "server", authority)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server")
    return context


def verify_strictly(monkeypatch):
    """As Python and urllib3 do from Python 3.13 on."""

    def strict(create):
        def created(*args, **options):
            context = create(*args, **options)
            context.verify_flags |= ssl.VERIFY_X509_STRICT
            return context

        return created

    for module, name in ((ssl, "create_default_context"), (urllib3.connection, "create_urllib3_context")):
        monkeypatch.setattr(module, name, strict(getattr(module, name)))
