"""What kustomize says of a build that fails, in the terms of the user's own files."""

import re
from collections.abc import Sequence

from argoplan.errors import Broken
from argoplan.sources.kustomize.layer import Layer
from argoplan.sources.printed import error_in
from argoplan.sources.reader import join

# Kustomize tries each resource as a file and as a folder, and reports the try that could never work as well.
_TRIED_AS_FILE = re.compile(
    r"accumulating resources: accumulation err='accumulating resources from '[^']*': "
    r"(?:'[^']*' must resolve to a file|read [^']*: is a directory)': "
    r"(?:recursed accumulation of|couldn't make target for) path '([^']*)': "
)
_TRIED_AS_FOLDER = re.compile(
    r"accumulating resources: accumulation err='(.*)': must build at directory: '[^']*': file is not directory", re.S
)
_ADVICE = (
    " (Argo CD allows this only through kustomize.buildOptions in argocd-cm. If yours is set outside this repository, "
    "repeat it under argocd-cm in .argoplan.yaml)"
)


def fault(stderr: str, layers: Sequence[Layer]) -> Broken:
    message = error_in(stderr)
    file, line = _blamed(message, [layer for layer in layers if layer.reader.ours])
    message = re.sub(r"--api-versions \S+ ?", "", message)
    message = _TRIED_AS_FOLDER.sub(r"\1", _TRIED_AS_FILE.sub(r"in \1: ", message))
    for layer in layers:
        for name, origin in layer.origins.items():
            message = origin.join(re.split(rf"(?<![^\s'\"])[^\s'\"]*{re.escape(name)}", message))
    if "must specify --enable-helm" in message:
        message = "helmCharts needs --enable-helm" + _ADVICE
    elif "is not in or below" in message:
        message += _ADVICE
    elif "cannot unmarshal string into Go struct field Kustomization.patches" in message:
        message += " (only Kustomize 4 takes a bare file name there; if Argo CD runs that, name it with --kustomize)"
    return Broken(f"kustomize: {message}", file=file, line=line)


def _blamed(message: str, layers: list[Layer]) -> tuple[str | None, int | None]:
    """A file that kustomize could not parse; else the last kustomization that the message passes through."""
    inner = max(layers, key=lambda layer: message.rfind(f"'{layer.folder}'"), default=None)
    if inner is None:
        return None, None
    if malformed := re.search(r"yaml: line (\d+):.* in File: (\S+)", message):
        path = join(inner.folder, malformed[2].rstrip("':"))
        if inner.reader.is_file(path):
            return path, int(malformed[1])
    return inner.file or None, None
