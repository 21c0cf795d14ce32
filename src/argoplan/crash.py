"""The one place that decides what to say of an exception. It imports next to nothing, so it works in any crash."""

from argoplan.errors import ArgoplanError, RunError


def explained(error: Exception) -> ArgoplanError:
    """For a bug, the traceback goes to stderr. Its message goes nowhere, since it may quote a Secret."""
    if isinstance(error, ArgoplanError):
        return error
    if isinstance(error, OSError):
        return RunError(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}")
    import traceback

    traceback.print_tb(error.__traceback__)
    what = repr(error) if isinstance(error, ImportError) else type(error).__name__
    return RunError(f"argoplan crashed with {what}. This is a bug in it or its installation: report it with the log.")
