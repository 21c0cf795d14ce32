"""The template functions that Argo CD adds to Sprig's."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

from argoplan.appset.parameters import decoded
from argoplan.appset.to_yaml import to_yaml
from argoplan.errors import Broken
from argoplan.gotemplate import TemplateError
from argoplan.manifests.load import load_first

_NOT_DNS = re.compile(r"[^-a-z0-9.]")
_NOT_SLUG = re.compile(r"[^a-z0-9]+")
_SPELLED = str.maketrans({"&": "and", "@": "at", '"': "", "'": "", "\u2019": "", "ß": "ss", "ø": "o", "æ": "ae"})
_DNS_LENGTH = 253
_SLUG_LENGTH = 50


def normalize(name: str) -> str:
    # Go lowers one character to one character; Python makes two of a dotted capital I.
    return _NOT_DNS.sub("-", name.replace("\u0130", "i").lower())[:_DNS_LENGTH].strip("-.")


def slug(text: str, length: int = _SLUG_LENGTH, *, whole_words: bool = True) -> str:
    letters = unicodedata.normalize("NFKD", text.lower().translate(_SPELLED))
    text = "".join(letter for letter in letters if not unicodedata.combining(letter))
    text = _NOT_SLUG.sub("-", text if whole_words else text[:length]).strip("-")
    if whole_words and 0 < length < len(text):
        return text[: length + 1].rpartition("-")[0] or text[:length]
    return text


def _slugify(*arguments: Any) -> str:
    """`slugify [LENGTH [WHOLE_WORDS]] NAME`."""
    *options, name = arguments or ("",)
    length, whole_words = (*options, *(_SLUG_LENGTH, True)[len(options) :])[:2]
    if not isinstance(name, str) or type(length) is not int or type(whole_words) is not bool:
        raise TemplateError("it takes an optional int and bool, and then a string")
    if length < 0 and not whole_words:
        raise TemplateError("the length is negative")
    return slug(normalize(name), length, whole_words=whole_words)


def _from_yaml(text: str) -> Any:
    return _parsed(text, dict, "a map")


def _from_yaml_array(text: str) -> Any:
    return _parsed(text, list, "a list")


def _parsed(text: str, kind: type, called: str) -> Any:
    try:
        value = load_first(text)
    except Broken as error:
        raise TemplateError(error.message) from None
    if value is None:
        return kind()
    if not isinstance(value, kind):
        raise TemplateError(f"the YAML is not {called}")
    return decoded(value)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "normalize": normalize,
    "slugify": _slugify,
    "toYaml": to_yaml,
    "fromYaml": _from_yaml,
    "fromYamlArray": _from_yaml_array,
}
