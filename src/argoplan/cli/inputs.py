"""The action's inputs, which reach us as INPUT_* variables, so that no text of theirs passes through a shell."""

from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path

from argoplan.config.options import OPTIONS
from argoplan.config.words import is_repeatable, shape_of
from argoplan.errors import ConfigError


def add_action_inputs(arguments: Namespace, environ: Mapping[str, str]) -> None:
    """Fill in what the command line left out. An empty input is one that was not given."""

    def text(key: str) -> str:
        name = f"INPUT_{key.upper()}"
        return (environ.get(name) or environ.get(name.replace("-", "_")) or "").strip()

    def lines(key: str) -> list[str]:
        return [line.strip() for line in text(key).splitlines() if line.strip()]

    def boolean(key: str) -> bool:
        if text(key).lower() not in ("true", "false", ""):
            raise ConfigError(f"the input {key} must be true or false")
        return text(key).lower() == "true"

    for option in OPTIONS:
        if option.flag and text(option.key) and option.attribute not in arguments:
            read = boolean if shape_of(option) is bool else lines if is_repeatable(option) else text
            setattr(arguments, option.attribute, read(option.key))
    if arguments.command != "github":
        return
    for attribute in ("base", "head", "pull_request", "diff_exit_code"):
        setattr(arguments, attribute, getattr(arguments, attribute) or text(attribute.replace("_", "-")) or None)
    arguments.live = arguments.live or boolean("live")
    arguments.detailed_exitcode = arguments.detailed_exitcode or boolean("detailed-exitcode")
    arguments.files = arguments.files or [Path(line) for line in lines("files")]
