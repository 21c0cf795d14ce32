"""`schema`."""

import json
from argparse import Namespace

from argoplan.config.file import settings_schema
from argoplan.report.plan_file import plan_schema


def run_schema(arguments: Namespace) -> int:
    schema = settings_schema() if arguments.name == "config" else plan_schema()
    print(json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema"} | schema, indent=2))
    return 0
