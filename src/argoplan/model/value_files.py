"""The files that a source names for Helm."""

from argoplan.manifests.values import Manifest, dig_list, dig_text


def split_secrets_url(text: str) -> tuple[str, bool] | None:
    """The path in a helm-secrets URL, as in `secrets+age-import:///key?values.yaml`, and whether it is optional."""
    scheme, separator, rest = text.partition("://")
    if not separator or scheme.partition("+")[0] != "secrets":
        return None
    if scheme != "secrets":
        rest = rest.partition("?")[2]
    return rest.removeprefix("?").rpartition("!")[2], rest.startswith("?")


def helm_files(source: Manifest) -> list[str]:
    """Its value files and file parameters as they are written, less any helm-secrets scheme."""
    texts = [text for text in dig_list(source, "helm", "valueFiles") if isinstance(text, str)]
    texts += [dig_text(parameter, "path") for parameter in dig_list(source, "helm", "fileParameters")]
    return [secret[0] if (secret := split_secrets_url(text)) else text for text in texts]
