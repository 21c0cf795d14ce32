"""The temporary folder of a run, and what can be wrong with it."""

import errno
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from argoplan import limits
from argoplan.errors import RunError


def unusable(why: str) -> RunError:
    return RunError(f"the temporary folder {tempfile.gettempdir()} {why}; set TMPDIR to another")


@contextmanager
def scratch_folder() -> Iterator[Path]:
    try:
        made = tempfile.TemporaryDirectory(prefix="argoplan-", ignore_cleanup_errors=True)
    except OSError as error:
        raise RunError(f"cannot make a temporary folder ({error.strerror}); set TMPDIR to a writable one") from None
    with made:
        folder = Path(made.name).resolve()
        if "," in str(folder) or ":" in str(folder):
            raise unusable("has a comma or a colon in its path, which helm's flags and PATH take for a separator")
        try:
            (folder / ".gitignore").write_text("*\n")  # TMPDIR may be inside the work tree that is planned.
            yield folder
        except (OSError, RunError) as error:
            # Of a full disk, git says only which of its steps failed.
            is_full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
            if is_full or shutil.disk_usage(folder).free < limits.MIB:
                cause = error.message if isinstance(error, RunError) else error.strerror
                raise unusable(f"is full ({cause})") from None
            raise
