"""What to tell someone whose sets need a cluster inventory: one entry to paste, with all that the sets ask of it."""

import json
import re
from collections.abc import Iterable, Iterator

from argoplan.argocd.apps import ApplicationSet, generators_of_kind
from argoplan.argocd.metadata import SECRET_TYPE
from argoplan.manifests.values import dig_list, dig_map, dig_text

NO_INVENTORY = (
    "its clusters generator may match clusters that the repository does not declare. "
    "List your clusters in .argoplan.yaml"
)
SECRET_LABEL = {SECRET_TYPE: "cluster"}

_ANY = "VALUE"
# `.metadata.labels.env`, `metadata.labels.example.com/env` and `index .metadata.labels "env"`, within JSON text.
_READ = re.compile(r'metadata\.(labels|annotations)(?:\.([\w./-]+)|\)?\s+(?:\\"|`)([\w./-]+))')


def advice_for(appsets: Iterable[ApplicationSet]) -> str:
    """An inventory says that there are no other clusters, so it has to serve every set at once."""
    wanted: dict[str, dict[str, set[str]]] = {"labels": {}, "annotations": {}}
    for appset in appsets:
        for section, dotted, indexed in _READ.findall(appset.content):
            wanted[section].setdefault(dotted or indexed, set())
        for key, values in _selected(appset):
            wanted["labels"].setdefault(key, set()).update(v for v in values if isinstance(v, str) and "{{" not in v)
    lines = [f"{NO_INVENTORY}:", "clusters:", "  - name: NAME", "    server: https://SERVER"]
    for section, entries in wanted.items():
        keys = sorted(entries.keys() - SECRET_LABEL.keys() - {""})
        if pairs := [f"{key}: {json.dumps(' or '.join(sorted(entries[key])) or _ANY)}" for key in keys]:
            lines.append(f"    {section}: {{{', '.join(pairs)}}}")
    return "\n".join(lines)


def _selected(appset: ApplicationSet) -> Iterator[tuple[str, list[object]]]:
    """Each label that its clusters generators select by, with the values that they accept."""
    for generator in generators_of_kind(appset, "clusters"):
        yield from ((key, [value]) for key, value in dig_map(generator, "selector", "matchLabels").items())
        for expression in dig_list(generator, "selector", "matchExpressions"):
            accepted = dig_list(expression, "values") if dig_text(expression, "operator") == "In" else []
            yield dig_text(expression, "key"), accepted
