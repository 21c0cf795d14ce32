"""Whether a change only moves versions. Bots merge on the answer unread, so whatever is not listed here is refused.

It reads the manifests themselves: diffs are redacted, folded or left out, and none of that may change the answer.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from argoplan.manifests.identity import ARGO_GROUP, group_of
from argoplan.manifests.values import Manifest, canonical, same
from argoplan.model.tree import AppTree, object_of
from argoplan.plan.diff.delta import Delta, normalised, rendered

IMAGE = re.compile(r"([^\s@]+?)(?::([\w.-]+))?(@\w+:[0-9a-f]+)?")
CHART_LABEL = re.compile(r"(.+?)-(v?\d+\.\d+\.\d+.*)")
CHECKSUM_KEY = re.compile(r"checksum|hash|sha\d", re.IGNORECASE)
CHECKSUM = re.compile(r"[0-9a-f]{32,128}")
# A commit, or a whole version such as 1.2.3, v1.2.3-rc.1 or web-1.2.3. Ranges and `release-1.2` float.
_PIN = re.compile(r"[0-9a-f]{40}|(?:sha256:)?[0-9a-f]{64}|(?:[\w./-]*[-/])?v?\d+\.\d+\.\d+(?:[-+][\w.+-]+)?")
_SEPARATORS = re.compile(r"""([\s"',=:@{}\[\]]+)""")
_DIGEST = re.compile(r"@\w+:([0-9a-f]+)")
_DOTTED = re.compile(r"v?\d+\.\d[\w.+-]*")
_IMAGE_IN_TEXT = re.compile(r"(?:--?[\w.-]+=)?[\w.:-]+(?:/[\w.-]+)+:[\w.-]+(?:@\w+:[0-9a-f]+)?")

# Paths, with "[]" for an item of a list.
_Path = tuple[str, ...]
_Moves = set[tuple[str, str]]
_CONTAINERS = {("containers", "[]"), ("initContainers", "[]"), ("sidecars", "[]"), ("steps", "[]")}
_CONTAINERS |= {("[]", "container"), ("[]", "script")}  # Of Argo Workflows.
_IMAGES_OF_OPERATORS = {("spec", "image"), ("spec", "imageName")}
_METADATA = {
    ("metadata",),
    ("spec", "template", "metadata"),
    ("spec", "jobTemplate", "metadata"),
    ("spec", "jobTemplate", "spec", "template", "metadata"),
    ("spec", "podMetadata"),
}
_PARAMETERS = {("helm", "values"), ("helm", "valuesObject"), ("helm", "parameters"), ("kustomize", "images")}


def only_versions(
    deltas: Sequence[Delta], root_objects: Iterable[tuple[Manifest | None, Manifest | None]], head: AppTree
) -> bool:
    """`deltas` are the apps that differ. An Application or a set counts by its effect, so it must be in `head`."""
    edited = list(root_objects)
    for delta in deltas:
        before, after = rendered(delta.base), rendered(delta.head)
        if not (delta.base and delta.head and before and after) or before.unread != after.unread:
            return False
        if delta.base.cluster != delta.head.cluster or delta.old.keys() != delta.new.keys():
            return False
        if _leaves_a_selector(delta, (resource.manifest for resource in after.resources.values())):
            return False
        edited += ((delta.old[key], delta.new[key]) for key in delta.new)
        if not delta.base.app.is_written_like(delta.head.app):
            edited.append((normalised(delta.base.app.manifest), normalised(delta.head.app.manifest)))
    moves: _Moves = set()
    parameters: list[tuple[str, str]] = []
    makers: list[Manifest] = []
    for old, new in edited:
        if old is None or new is None:
            return False
        is_maker = group_of(new) == ARGO_GROUP and new.get("kind") in ("Application", "ApplicationSet")
        makers += [new] * is_maker
        for path, left, right in _differences((), old, new):
            if not all(isinstance(value, str | int | float) and not isinstance(value, bool) for value in (left, right)):
                return False
            if (found := _moves(path, left, right, is_maker)) is not None:
                moves |= found
            elif _is_parameter(path) if is_maker else _may_repeat(path, str(left), str(right)):
                parameters.append((str(left), str(right)))
            else:
                return False
    return bool(moves) and all(_repeats(*pair, moves) for pair in parameters) and _are_planned(makers, head)


def _differences(path: _Path, old: Any, new: Any) -> Iterator[tuple[_Path, Any, Any]]:
    """Stops at a map or a list that gains or loses a member."""
    if same(old, new):
        return
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        for key in old:
            yield from _differences((*path, key), old[key], new[key])
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for left, right in zip(old, new, strict=True):
            yield from _differences((*path, "[]"), left, right)
    else:
        yield path, old, new


def _moves(path: _Path, old: object, new: object, is_maker: bool) -> _Moves | None:
    """The versions that this edit moves: none for a checksum. None if it does anything else."""
    if not (isinstance(old, str) and isinstance(new, str)):
        return None
    if path[:-2] in _METADATA:
        return _of_metadata(path[-2], path[-1], old, new)
    if is_maker:
        is_pin = _in_source(path) == ("targetRevision",) and _PIN.fullmatch(old) and _PIN.fullmatch(new)
        return {_bare(old, new)} if is_pin else None
    in_container = path[0] == "spec" and path[-1] == "image" and path[-3:-1] in _CONTAINERS
    before, after = IMAGE.fullmatch(old), IMAGE.fullmatch(new)
    if (in_container or path in _IMAGES_OF_OPERATORS) and before and after and before[1] == after[1]:
        if _loosens(before, after):
            return None
        digests = ((image[3] or "").partition(":")[2] for image in (before, after))
        return {_bare(before[2] or "", after[2] or ""), _bare(*digests)}
    return None


def _loosens(before: re.Match[str], after: re.Match[str]) -> bool:
    """Whether an image loses its digest, or gets a tag such as `latest`: the next version would then come unseen."""
    if after[3]:
        return False
    return bool(before[3]) or not re.search(r"\d|^[a-f]{7,}$", after[2] or "")


def _may_repeat(path: _Path, old: str, new: str) -> bool:
    """Where charts give an image's version once more: a label, an operator's `version`, an argument or a variable."""
    is_version = all(map(_DOTTED.fullmatch, (old, new)))
    if path[:-2] in _METADATA:
        return is_version and re.search(r"(?:^|/)version$", path[-1]) is not None
    is_variable = path[-3:] == ("env", "[]", "value") and path[-5:-3] in _CONTAINERS
    if path[0] == "spec" and (is_variable or (path[-2:] == ("args", "[]") and path[-4:-2] in _CONTAINERS)):
        return (is_variable and is_version) or all(map(_IMAGE_IN_TEXT.fullmatch, (old, new)))
    return is_version and path == ("spec", "version")


def _leaves_a_selector(delta: Delta, manifests: Iterable[Manifest]) -> bool:
    """Whether something in the app still selects by a label's old value, as a Service may by its pods' version."""
    lost = {
        (path[-1], old)
        for key in delta.new
        for path, old, _ in _differences((), delta.old[key], delta.new[key])
        if path[-2:-1] == ("labels",) and isinstance(old, str)
    }
    return bool(lost) and any(not lost.isdisjoint(_selected(manifest.get("spec"))) for manifest in manifests)


def _selected(value: Any, *, inside: bool = False) -> Iterator[tuple[str, str]]:
    if isinstance(value, list):
        for item in value:
            yield from _selected(item, inside=inside)
    elif isinstance(value, dict):
        if inside and isinstance(values := value.get("values"), list):
            yield from ((str(value.get("key")), str(each)) for each in values)
        for key, item in value.items():
            if inside and isinstance(item, str):
                yield key, item
            elif isinstance(item, dict | list):  # Istio selects by the labels of its `subsets`.
                yield from _selected(item, inside=inside or key.lower().endswith(("selector", "subsets")))


def _of_metadata(field: str, key: str, old: str, new: str) -> _Moves | None:
    if field == "labels" and key == "app.kubernetes.io/version":
        return {_bare(old, new)}
    if field == "labels" and key in ("helm.sh/chart", "chart"):
        before, after = CHART_LABEL.fullmatch(old), CHART_LABEL.fullmatch(new)
        return {_bare(before[2], after[2])} if before and after and before[1] == after[1] else None
    is_checksum = field == "annotations" and CHECKSUM_KEY.search(key) and all(map(CHECKSUM.fullmatch, (old, new)))
    return set() if is_checksum else None


def _in_source(path: _Path) -> _Path:
    """What follows the source in a path of an Application or of a set's template; empty for any other path."""
    path = path[2:] if path[:2] == ("spec", "template") else path
    return path[2:] if path[:2] == ("spec", "source") else path[3:] if path[:3] == ("spec", "sources", "[]") else ()


def _is_parameter(path: _Path) -> bool:
    """These reach the cluster only through renders and generated apps, which are judged themselves."""
    return _in_source(path)[:2] in _PARAMETERS or (path[:2] == ("spec", "generators") and "template" not in path)


def _repeats(old: str, new: str, moves: _Moves) -> bool:
    """Whether two texts differ only in versions that are seen to move."""
    new = _DIGEST.sub(lambda digest: "" if ("", digest[1]) in moves else digest[0], new)  # It is newly pinned.
    before, after = _SEPARATORS.split(old), _SEPARATORS.split(new)
    return len(before) == len(after) and all(
        left == right or _bare(left, right) in moves for left, right in zip(before, after, strict=True)
    )


def _bare(old: str, new: str) -> tuple[str, str]:
    return old.removeprefix("v"), new.removeprefix("v")


def _are_planned(makers: Sequence[Manifest], head: AppTree) -> bool:
    names = {maker["metadata"].get("name") for maker in makers}
    objects = (object_of(node) for node in head.nodes()) if makers else ()
    planned = {canonical(normalised(item.manifest)) for item in objects if item.name in names}
    return all(canonical(maker) in planned for maker in makers)
