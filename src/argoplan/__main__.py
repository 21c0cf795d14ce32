"""The entry point. It imports next to nothing, so that even a broken installation ends as a failure."""

import atexit
import gc
import os
import sys


def run() -> None:
    # Python ends a crash with 1, which is the code for "changes"; under --detailed-exitcode it is 2 that is.
    code = failure = 1 if _wants_detailed_codes() else 2
    try:
        if sys.stderr is None:
            sys.stderr = open(os.devnull, "w")  # noqa: SIM115
        code = _run(failure)
        atexit._run_exitfuncs()  # Some remove temporary folders, and `os._exit` runs none.
        sys.stderr.flush()
    finally:
        # Also when saying what went wrong fails, as on a full disk. And freeing a large plan takes a tenth of the run.
        os._exit(code)


def _run(failure: int) -> int:
    if sys.stdout is None:
        print("argoplan: stdout is closed; to discard the output, send it to /dev/null", file=sys.stderr)
        return failure
    try:
        if sys.argv[1:] == ["--version"]:
            from argoplan import __version__

            print(f"argoplan {__version__}", flush=True)
            return 0
        gc.disable()  # Importing makes no garbage. `main` sets the collector's pace.
        from argoplan.cli.main import main

        code = main(sys.argv[1:], failure_code=failure)
        sys.stdout.flush()
    except SystemExit as stop:  # After --help.
        sys.stdout.flush()
        code = failure if stop.code else 0
    except BrokenPipeError:  # As after `| head`. The reader has not seen all, so no outcome is claimed.
        code = failure
    except KeyboardInterrupt:
        code = 130
    except Exception as error:
        from argoplan.crash import explained

        print(f"argoplan: {explained(error).message}", file=sys.stderr)
        code = failure
    return code


def _wants_detailed_codes() -> bool:
    inputs = (os.environ.get(f"INPUT_DETAILED{joint}EXITCODE", "") for joint in "-_")
    from_action = sys.argv[1:2] == ["github"] and any(value.strip().lower() == "true" for value in inputs)
    return from_action or "--detailed-exitcode" in sys.argv


if __name__ == "__main__":
    run()
