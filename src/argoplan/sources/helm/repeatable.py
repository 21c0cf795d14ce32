"""Rewrites a chart so that each random function gives a value that depends on its arguments alone.

Two renders prove that a salted hash is random, but cannot show whether its password was edited. A render of the
rewritten chart can. It is only ever compared: nothing in it may be shown, since it holds unsalted hashes.
"""

import io
import re
from contextlib import suppress
from pathlib import Path

from argoplan.errors import Broken
from argoplan.sources.helm.traits import ACTION, DEEPEST_ARCHIVE, unpacked
from argoplan.sources.runner import write_inside

# Each is a pipeline, with `@` for the call's arguments. It has raw strings, as it may land in a quoted YAML value.
_HASH = "list `{name}` @ | toJson | sha256sum | printf `h%s`"
_CERTIFICATE = _HASH + " | printf `{Cert: %[1]s, Key: %[1]s}` | fromYaml"
_FILLED = "printf `%[2]*[1]s` `` @ | replace ` ` "
_STAND_INS = {
    **dict.fromkeys(("htpasswd", "bcrypt", "encryptAES", "genPrivateKey", "ago"), _HASH),
    **{f"gen{kind}{key}": _CERTIFICATE for kind in ("CA", "SelfSignedCert", "SignedCert") for key in ("", "WithKey")},
    # These two are not random, but would refuse what the stand-ins above give them.
    "decryptAES": _HASH,
    "buildCustomCert": _CERTIFICATE,
    "randAlphaNum": _FILLED + "`a`",
    "randAlpha": _FILLED + "`b`",
    "randAscii": _FILLED + "`c`",
    "randNumeric": _FILLED + "`1`",
    "randBytes": _FILLED + "`d` | b64enc",
    "randInt": "add -1 @ | int",
    "shuffle": "print @",
    "keys": "keys @ | sortAlpha",
    # With no arguments, they may themselves stand as one.
    "uuidv4": "(print `aaaaaaaa-aaaa-4aaa-aaaa-aaaaaaaaaaaa`)@",
    "now": "(toDate `2006` `2020`)@",
}
_TOKEN = rb"""(?s)"(?:\\.|[^"\\\n])*+"|`[^`]*+`|'\\?.'|\\.|[.$]?\w++|\s-\Z|."""


def repeatable_text(text: bytes) -> bytes:
    return re.sub(ACTION, lambda action: _rewritten(action[0]), text)


def make_repeatable(root: Path) -> None:
    """All files, since `tpl` can run any of them."""
    for path in [path for path in root.rglob("*") if path.is_file() and not path.is_symlink()]:
        content = path.read_bytes()
        if (rewritten := _file(path.name, content, 0)) != content:
            write_inside(path.parent, path.name, rewritten)


def _file(name: str, content: bytes, depth: int) -> bytes:
    if not name.endswith(".tgz"):
        return repeatable_text(content)
    with suppress(Broken):  # What stays random then counts as changed.
        if depth < DEEPEST_ARCHIVE:
            return _archive(content, depth + 1)
    return content


def _archive(archive: bytes, depth: int) -> bytes:
    import tarfile

    files, packed = unpacked(archive), io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as tar:
        for path in files.files():
            content = _file(path, files.read(path) or b"", depth)
            member = tarfile.TarInfo(path)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def _rewritten(action: bytes) -> bytes:
    """A call's arguments end at the next `|` of its own depth, or with its parentheses or its action."""
    parts = []
    endings = [b""]  # For each depth of parentheses, the rest of the stand-in whose arguments are being copied.
    for token in re.findall(_TOKEN, action):
        name = token.decode(errors="replace")
        if name in _STAND_INS:
            start, _, ending = _STAND_INS[name].replace("{name}", name).encode().partition(b"@")
            parts.append(start)
            endings[-1] += ending
            continue
        if name in ("|", ")") or (len(name) == 2 and name.strip() == "-"):
            parts.append(endings[-1])
            endings[-1] = b""
        if name == "(":
            endings.append(b"")
        elif name == ")" and len(endings) > 1:
            endings.pop()
        parts.append(token)
    return b"".join(parts) + endings[-1]
