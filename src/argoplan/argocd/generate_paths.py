"""The `manifest-generate-paths` annotation, which names the files whose changes make Argo CD render an app anew."""

from collections.abc import Collection
from posixpath import join, normpath

from argoplan.argocd import globs
from argoplan.argocd.apps import Application
from argoplan.manifests.values import dig_text


def leaves_out(app: Application, files: Collection[str]) -> bool:
    """Whether it has the annotation, and that names none of these files."""
    written = dig_text(app.annotations, "argocd.argoproj.io/manifest-generate-paths")
    entries = [entry for entry in map(str.strip, written.split(";")) if entry]
    paths = [normpath(join("/", dig_text(source, "path"), entry)) for source in app.sources for entry in entries]
    return bool(paths and files) and not any(
        f"/{file}/".startswith(f"{path.rstrip('/')}/") or globs.matches(path, f"/{file}", globs.Dialect.GO)
        for path in paths
        for file in files
    )
