"""Asks the real Go engine, which helm embeds, what it makes of templates.

One error ends a `helm template`, so the templates that we expect to fail get a chart each, in one `helm lint`.
Helm runs with missingkey=zero.
"""

import base64
import json
import os
import re
import subprocess

from argoplan.gotemplate import TemplateError, parse
from argoplan.gotemplate.text import from_bytes, valid

_IN_UTC = os.environ | {"TZ": "UTC"}

FAILS = None
DATA = json.dumps(
    {
        "name": "shop",
        "word": "café",
        "blank": "",
        "count": 3,
        "big": 25000000,
        "ratio": 0.5,
        "on": True,
        "off": False,
        "null": None,
        "hosts": ["b", "a", "c"],
        "mixed": ["a", 1, None, ["b"], {"name": "inner"}, False],
        "none": [],
        "db": {"host": "pg", "port": 5432, "opts": {}, "null": None, "tls": {"on": True}},
    }
)


def data():
    return json.loads(DATA, parse_int=float)


def ours(text, missing_key="zero"):
    try:
        return parse(text, missing_key=missing_key).render(data())
    except TemplateError:
        return FAILS


def differences(texts, folder):
    """Each template on which we disagree with Go, with our answer and Go's."""
    expected = {text: ours(text) for text in texts}
    theirs = _ask_together([text for text, answer in expected.items() if answer is not FAILS], folder / "together")
    theirs |= answers([text for text in expected if text not in theirs], folder / "each")
    return [(text, answer, theirs[text]) for text, answer in expected.items() if answer != theirs[text]]


def _chart(folder, files):
    (folder / "templates").mkdir(parents=True)
    (folder / "Chart.yaml").write_text("{apiVersion: v2, name: c, version: 1.0.0}")
    for name, text in files.items():
        (folder / "templates" / name).write_bytes(text.encode())


def _call(number):
    return f'(include "c/templates/_{number}.tpl" (mustFromJson `{DATA}`) | b64enc)'


def _decode(text):
    return valid(from_bytes(base64.b64decode(text)))


def _ask_together(texts, folder):
    """Nothing, if one of them fails. Templates that define others are left out, since a chart has one set of names."""
    texts = [text for text in texts if not re.search("define|block", text)]
    calls = "".join(f"# RESULT:{{{{{_call(number)}}}}}:\n" for number in range(len(texts)))
    _chart(folder, {"all.yaml": calls} | {f"_{number}.tpl": text for number, text in enumerate(texts)})
    done = subprocess.run(["helm", "template", folder], capture_output=True, text=True, env=_IN_UTC)
    results = re.findall(r"RESULT:(\S*):", done.stdout)
    return dict(zip(texts, map(_decode, results), strict=True)) if done.returncode == 0 else {}


def answers(texts, folder):
    """Go's answers. Lint shows only errors, so a result comes back as the name of a missing template."""
    if not texts:
        return {}
    for number, text in enumerate(texts):
        report = f'{{{{include (print "RESULT:" {_call(0)} ":") .}}}}'
        _chart(folder / str(number), {"_0.tpl": text, "report.yaml": report})
    done = subprocess.run(["helm", "lint", *map(str, range(len(texts)))], cwd=folder, capture_output=True, env=_IN_UTC)
    reports = done.stdout.decode(errors="replace").split("==> Linting ")[1:]
    assert all("[ERROR] templates/" in report for report in reports)
    results = [re.search(r'no template "RESULT:(\S*):"', report) for report in reports]
    return dict(zip(texts, [_decode(result[1]) if result else FAILS for result in results], strict=True))
