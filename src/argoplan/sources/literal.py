"""The paths that an app's own words name. For an app that we cannot evaluate, a change to one of them affects it."""

from argoplan.argocd.apps import Application, helm_files
from argoplan.argocd.globs import literal_start
from argoplan.git.side import Side
from argoplan.manifests.values import Manifest, dig_text
from argoplan.model.paths import is_outside, join, join_rooted


def literal_paths(app: Application, side: Side) -> frozenset[str]:
    """Its folders, value files and manifest-generate-paths in the side being planned, each up to its first glob."""
    followed = [
        spec
        for spec in app.sources
        if not spec.get("chart") and side.follows(dig_text(spec, "repoURL"), dig_text(spec, "targetRevision"))
    ]
    refs = {f"${spec['ref']}" for spec in followed if spec.get("ref")}
    paths = []
    for spec in app.sources:
        folder = dig_text(spec, "path") if spec in followed else ""
        if folder:
            paths += [join("", folder), *generate_paths(app, spec)]
        for text in helm_files(spec):
            first, _, rest = text.partition("/")
            if first in refs:
                paths.append(join("", rest))
            elif folder and "://" not in text and not (text.startswith("$") and len(app.sources) > 1):
                paths.append(join_rooted(folder, text))
    # A variable is as unknown as a wildcard.
    return frozenset(literal_start(path.replace("$", "*")) for path in paths if not is_outside(path))


def generate_paths(app: Application, spec: Manifest) -> list[str]:
    """The patterns of its manifest-generate-paths annotation, from the repository's root."""
    entries = dig_text(app.annotations, "argocd.argoproj.io/manifest-generate-paths").split(";")
    folder = dig_text(spec, "path")
    paths = [join_rooted(folder, entry) for entry in map(str.strip, entries) if entry]
    return [path for path in paths if not is_outside(path)]
