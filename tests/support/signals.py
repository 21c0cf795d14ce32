"""For tests that interrupt a run."""

import signal


def as_in_foreground():
    """For `preexec_fn`. A shell's background job ignores SIGINT, and so would all that its tests start."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
