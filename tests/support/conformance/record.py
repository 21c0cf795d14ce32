"""Ask a real Argo CD about each case, and write its answer beside the case as NAME.json.

With another version of Argo CD on PATH, an answer that differs from that one goes into NAME.VERSION.json.
"""

import argparse
import json
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from support.conformance import case as cases
from support.conformance import reference, stack


def answers(todo: list[cases.Case], folder: Path) -> Iterator[tuple[cases.Case, stack.Object]]:
    """Render cases share one Argo CD. A sync case changes the cluster, so each gets its own."""
    if renders := [case for case in todo if "head" not in case.sections]:
        with stack.running(folder / "stack") as running:
            for number, case in enumerate(renders):
                yield case, reference.render(running, case, folder / f"render-{number}")
    for number, case in enumerate(case for case in todo if "head" in case.sections):
        with stack.running(folder / f"stack-{number}", syncing=True) as running:
            yield case, reference.sync(running, case, folder / f"sync-{number}")


def comparable(answer: stack.Object) -> stack.Object:
    """Without the text of errors, which holds addresses and times."""
    kept = {key: value for key, value in answer.items() if key != "conditions"}
    return {key: sorted(value) if key in ("errors", "sync_failed") else value for key, value in kept.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, help="case files, or folders of them")
    todo = [case for case in cases.find(parser.parse_args().paths) if "expect" not in case.header]
    stated = subprocess.run(["argocd", "version", "--client", "--short"], capture_output=True, text=True, check=True)
    version = re.findall(r"v(\d+\.\d+)", stated.stdout)[0]
    with tempfile.TemporaryDirectory() as temp:
        for written, answer in answers(todo, Path(temp)):
            case = written.on(version)
            if case.other_version and comparable(answer) == comparable(json.loads(written.recording.read_text())):
                case.recording.unlink(missing_ok=True)
                print("the same on", version, case.path, flush=True)
                continue
            case.recording.write_text(json.dumps(answer, indent=1, sort_keys=True, ensure_ascii=False) + "\n")
            print("recorded", case.path, flush=True)


if __name__ == "__main__":
    main()
