"""Writes the parts of the docs that come from the code. With --check, only says which are out of date."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from argoplan.config.options import OPTIONS, Config, Guard, Option

PROJECT = Path(__file__).parent.parent


def settings_table() -> str:
    rows = ["| key | flag | default | meaning |", "|---|---|---|---|", *map(_row, OPTIONS)]
    return "\n".join([*rows, "", "A key in italics is an input of the action, but cannot be set in the file."]) + "\n"


def _row(option: Option) -> str:
    key = f"`{option.key}`" if option.in_file else f"*{option.key}*"
    value = "|".join(Guard) if option.attribute == "guard" else option.metavar
    flag = f"`{f'--{option.flag} {value}'.strip()}`" if option.flag else ""
    default = getattr(Config(), option.attribute)
    cells = (key, flag, f"`{default}`" if default else "", option.help)
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def demo_comment() -> str:
    """Quoted, and without its last line, which names commits and tool versions."""
    command = [sys.executable, PROJECT / "scripts/demo.py", "--guard", "stateful", "-o", "markdown"]
    lines = subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip().splitlines()
    kept = lines[: max(number for number, line in enumerate(lines) if line.startswith("<sub>"))]
    return "".join(f"> {line}".rstrip() + "\n" for line in "\n".join(kept).strip().splitlines())


def cases_table() -> str:
    questions = {
        "render": "which Applications and resources a repository makes, as a real Argo CD answered",
        "sync": "what a merge deletes, recreates or fails to sync, as a real Argo CD and kube-apiserver did",
        "plan": "what `argoplan diff` says, and its exit code",
    }
    folder = PROJECT / "tests/conformance"
    rows = [f"| {len(list((folder / kind).rglob('*.txt')))} | {question} |" for kind, question in questions.items()]
    return "\n".join(["| cases | say |", "|---|---|", *rows]) + "\n"


def schema(name: str) -> str:
    command = [sys.executable, "-m", "argoplan", "schema", name]
    return json.dumps(json.loads(subprocess.run(command, capture_output=True, check=True).stdout), indent=2) + "\n"


def with_section(path: str, name: str, text: str) -> str:
    pattern = rf"(?s)(<!-- {name} -->\n).*?(<!-- /{name} -->)"
    return re.sub(pattern, lambda found: f"{found[1]}\n{text}\n{found[2]}", (PROJECT / path).read_text())


def generated() -> Mapping[str, str]:
    return {
        "docs/reports.md": with_section("docs/reports.md", "comment", demo_comment()),
        "docs/configuration.md": with_section("docs/configuration.md", "settings", settings_table()),
        "docs/compatibility.md": with_section("docs/compatibility.md", "cases", cases_table()),
        "schemas/config.json": schema("config"),
        "schemas/plan.json": schema("plan"),
    }


def main() -> int:
    os.chdir(PROJECT)
    stale = {
        path: text for path, text in generated().items() if not Path(path).exists() or Path(path).read_text() != text
    }
    if "--check" in sys.argv:
        print(*(f"{path} is out of date: run `make docs`" for path in stale), sep="\n")
        return 1 if stale else 0
    for path, text in stale.items():
        Path(path).parent.mkdir(exist_ok=True)
        Path(path).write_text(text)
    return 0


if __name__ == "__main__":
    sys.exit(main())
