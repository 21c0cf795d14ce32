"""Settings as words of a command line, in both directions."""

from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any, get_origin

from argoplan.config.file import BadValue, check_values, read
from argoplan.config.options import OPTIONS, Config, Option


def shape_of(option: Option) -> Any:
    return Config.__annotations__[option.attribute]


def is_repeatable(option: Option) -> bool:
    return get_origin(shape_of(option)) in (tuple, Mapping)


def read_flags(given: Mapping[str, bool | str | Sequence[str]]) -> dict[str, Any]:
    """From the words given for each attribute of Config to checked values. Raises ConfigError."""
    flags = {item.attribute: _value(item, given[item.attribute]) for item in OPTIONS if item.attribute in given}
    check_values(flags)
    return flags


def as_words(flags: Mapping[str, Any]) -> list[str]:
    words: list[str] = []
    for option in OPTIONS:
        value = flags.get(option.attribute)
        if value is True:
            words.append(f"--{option.flag}")
        elif value is not None and value is not False:
            for item in _items(value):
                words += [f"--{option.flag}={item}"] if item.startswith("-") else [f"--{option.flag}", item]
    return words


def _value(option: Option, words: bool | str | Sequence[str]) -> Any:
    shape, where = shape_of(option), f"--{option.flag}"
    if isinstance(words, bool):
        return words
    if get_origin(shape) is Mapping:
        if not all("=" in word for word in words):
            raise BadValue(where, f"takes {option.metavar}")
        return dict(word.rpartition("=")[::2] for word in words)
    if not isinstance(words, str):
        return tuple(words)
    is_number = shape in (int, int | None) and words.removeprefix("-").isdecimal() and len(words) < 12
    return read(shape, int(words) if is_number else words, where)


def _items(value: Any) -> list[str]:
    if isinstance(value, Mapping):
        return [f"{key}={item}" for key, item in value.items()]
    return list(value) if isinstance(value, tuple) else [str(value.value if isinstance(value, Enum) else value)]
