"""Run the GitHub tests, and check what passed between argoplan and the double against GitHub's OpenAPI descriptions.

Requests must be valid. The double's replies may leave fields out, but may not hold one that GitHub's lack.
The descriptions are 400 MB, so npm installs them outside the repository.

    python scripts/check_openapi.py [FOLDER_FOR_THE_DESCRIPTIONS]
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jsonschema import Draft4Validator

from argoplan.tools.cache import default_cache_dir

PACKAGE, VERSION = "@octokit/openapi", "24.0.0"
DESCRIPTIONS = ("api.github.com", "ghes-3.17")
ROOT = Path(__file__).parents[1]


def main() -> int:
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else default_cache_dir() / f"openapi-{VERSION}"
    generated = folder / "node_modules" / PACKAGE / "generated"
    if not generated.exists():
        install = ["npm", "install", "--prefix", str(folder), "--ignore-scripts", "--no-audit", "--no-fund"]
        subprocess.run([*install, f"{PACKAGE}@{VERSION}"], check=True)
    exchanges = record()
    faults = set()
    for name in DESCRIPTIONS:
        paths = json.loads((generated / f"{name}.deref.json").read_bytes())["paths"]
        faults |= {f"{name}: {fault}" for exchange in exchanges for fault in check(exchange, paths)}
    print(*sorted(faults), f"{len(exchanges)} different exchanges, {len(faults)} faults", sep="\n")
    return 1 if faults or not exchanges else 0


def record() -> list[Any]:
    with tempfile.NamedTemporaryFile("r") as log:
        environment = os.environ | {"ARGOPLAN_TEST_EXCHANGES": log.name}
        if subprocess.run([sys.executable, "-m", "pytest", "-q", "tests/github"], cwd=ROOT, env=environment).returncode:
            sys.exit("The tests must pass before their requests are checked.")
        return [json.loads(line) for line in set(log)]


def check(exchange: Any, paths: Any) -> Iterator[str]:
    method = exchange["method"].lower()
    templates = [
        template
        for template, item in paths.items()
        if method in item and re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), exchange["path"])
    ]
    if not templates:
        yield f"{method} {exchange['path']}: no such operation"
        return
    template = min(templates, key=lambda candidate: candidate.count("{"))
    operation = paths[template][method]
    faults = [*check_query(exchange["query"], operation), *check_body(exchange["body"], operation)]
    if exchange["status"] < 300:
        response = operation["responses"].get(str(exchange["status"]))
        if not response:
            faults.append("wrong status")
        elif exchange["reply"] is not None:
            faults += unknown_fields(exchange["reply"], [schema_of(response)], "reply")
    yield from (f"{method} {template}: {fault}" for fault in faults)


def check_query(query: dict[str, str], operation: Any) -> Iterator[str]:
    known = {item["name"]: item["schema"] for item in operation.get("parameters", ()) if item["in"] == "query"}
    for name, text in query.items():
        if name not in known or not Draft4Validator(known[name]).is_valid(int(text) if text.isdecimal() else text):
            yield f"parameter {name}={text}"


def check_body(body: Any, operation: Any) -> Iterator[str]:
    if "requestBody" in operation:
        schema = schema_of(operation["requestBody"])
        yield from (error.message[:200] for error in Draft4Validator(schema).iter_errors(body))
        yield from unknown_fields(body, [schema], "body")
    elif body is not None:
        yield "it takes no body"


def schema_of(message: Any) -> Any:
    return message["content"]["application/json"]["schema"]


def unknown_fields(value: Any, schemas: list[Any], where: str) -> Iterator[str]:
    choices = [choice for schema in schemas for choice in alternatives(schema)]
    if isinstance(value, list):
        for item in value:
            yield from unknown_fields(item, [choice["items"] for choice in choices if "items" in choice], where)
    elif isinstance(value, dict):
        for key, item in value.items():
            known = [choice["properties"][key] for choice in choices if key in choice.get("properties", ())]
            yield from unknown_fields(item, known, f"{where}.{key}") if known else [f"{where}.{key} is unknown"]


def alternatives(schema: Any) -> Iterator[Any]:
    yield schema
    for keyword in ("anyOf", "oneOf", "allOf"):
        for choice in schema.get(keyword, ()):
            yield from alternatives(choice)


if __name__ == "__main__":
    sys.exit(main())
