"""Verifies certificates as Go does, and so as Argo CD, helm and kubectl do."""

import ssl


def tls_context(cafile: str | None = None) -> ssl.SSLContext:
    """It trusts an authority that is no root, and one with no key identifiers or usage, which Python 3.13 refuses."""
    context = ssl.create_default_context(cafile=cafile)
    context.verify_flags = context.verify_flags & ~ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
    return context
