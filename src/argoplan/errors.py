"""Every error that argoplan raises on purpose. Anything else that reaches `main` is a bug."""


class ArgoplanError(Exception):
    """Something the user can act on. `file` counts from the repository's root, and `line` from 1."""

    def __init__(self, message: str, *, file: str | None = None, line: int | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.file = file
        self.line = line


class Broken(ArgoplanError):
    """The input is at fault: Argo CD fails on it too, or it is past one of our limits."""


class NotEvaluated(ArgoplanError):
    """The input may be fine, but we cannot tell what Argo CD makes of it. The message says what would let us."""

    def __init__(self, message: str, *, file: str | None = None, line: int | None = None, setting: str = "") -> None:
        super().__init__(message, file=file, line=line)
        self.setting = setting  # The one that would, by its key in .argoplan.yaml or its flag's name.


class ConfigError(ArgoplanError):
    """`.argoplan.yaml`, a file that it names, or the value of a flag is wrong."""


class RunError(ArgoplanError):
    """The run itself cannot go on: no repository, an unknown revision, a cluster that does not answer."""


def suggestion(word: str, choices: list[str]) -> str:
    """The end of a message about a word that may be a typo."""
    import difflib

    close = difflib.get_close_matches(word.lower(), choices, n=1)
    return f"; did you mean {close[0]!r}?" if close else ""
