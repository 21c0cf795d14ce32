"""What a CustomResourceDefinition defines."""

from argoplan.manifests.values import Manifest, dig, dig_list, dig_text


def defined_kind(crd: Manifest) -> tuple[str, str]:
    """The group and the kind."""
    return dig_text(crd, "spec", "group"), dig_text(crd, "spec", "names", "kind")


def served_versions(crd: Manifest) -> list[str]:
    return _versions(crd, "served")


def serves(crd: Manifest, resource: Manifest) -> bool:
    return dig_text(resource, "apiVersion").rpartition("/")[2] in served_versions(crd)


def stored_version(crd: Manifest) -> str:
    return min(_versions(crd, "storage"), default="")


def schemas(crd: Manifest) -> dict[str, object]:
    """Of the versions that it serves."""
    return {dig_text(it, "name"): dig(it, "schema") for it in dig_list(crd, "spec", "versions") if dig(it, "served")}


def _versions(crd: Manifest, flag: str) -> list[str]:
    return [dig_text(item, "name") for item in dig_list(crd, "spec", "versions") if dig(item, flag) is True]
