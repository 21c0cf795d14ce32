"""The process that evaluates one Jsonnet program. It can import only the files that come in its request."""

import base64
import importlib
import json
import posixpath
import resource
import sys
from contextlib import suppress

_MEMORY_BYTES = 4 * 1024**3


def main() -> None:
    sys.path[:] = [path for path in sys.argv[1:] if posixpath.isabs(path)]
    with suppress(ValueError, OSError):  # macOS does not take this limit.
        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_BYTES, _MEMORY_BYTES))
    request = json.load(sys.stdin.buffer)
    library = importlib.import_module(request.pop("library"))
    path, search, files = request.pop("path"), request.pop("search"), request.pop("files")

    def find(folder: str, name: str) -> tuple[str, bytes]:
        for start in (folder, *search):
            candidate = posixpath.normpath(posixpath.join(start, name))
            if candidate in files:
                return candidate, base64.b64decode(files[candidate])
        raise RuntimeError(f"cannot import {name}: it is not in the repository")

    try:
        program = base64.b64decode(files[path]).decode(errors="replace")
        sys.stdout.buffer.write(library.evaluate_snippet(path, program, import_callback=find, **request).encode())
    except (RuntimeError, ValueError, TypeError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
