"""One exit code for each outcome, never shared between "changes" and "failure"."""

from argparse import Namespace

from argoplan.errors import ConfigError
from argoplan.model.plan import Outcome

_USUAL = {Outcome.UNCHANGED: 0, Outcome.CHANGES: 1, Outcome.FAILURE: 2, Outcome.BLOCKED: 3}
_DETAILED = _USUAL | {Outcome.CHANGES: 2, Outcome.FAILURE: 1}


def exit_codes(arguments: Namespace, *, changes: int = 1) -> dict[Outcome, int]:
    """`changes` is the command's own code for that outcome."""
    chosen = arguments.diff_exit_code
    if arguments.detailed_exitcode + arguments.no_error_on_diff + (chosen is not None) > 1:
        raise ConfigError("--detailed-exitcode, --no-error-on-diff and --diff-exit-code exclude each other")
    if arguments.detailed_exitcode:
        return _DETAILED
    if chosen is None:
        return _USUAL | {Outcome.CHANGES: 0 if arguments.no_error_on_diff else changes}
    if not chosen.isdecimal() or len(chosen) > 3 or int(chosen) > 255 or int(chosen) in (2, 3):
        raise ConfigError("--diff-exit-code takes a number from 0 to 255, but not 2 (failure) or 3 (blocked)")
    return _USUAL | {Outcome.CHANGES: int(chosen)}
