"""Asks the YAML library of Kubernetes, which helm embeds."""

import base64
import json
import subprocess

from support.programs import require


def ask(function, inputs, folder):
    """What helm's `fromYaml` or `toYaml` gives for each input. `fromYaml` fails by giving a map with an `Error`."""
    (folder / "templates").mkdir()
    (folder / "Chart.yaml").write_text("{apiVersion: v2, name: c, version: 1.0.0}")
    (folder / "inputs.json").write_text(json.dumps(inputs))
    each = f"# {{{{{function} . | toJson | b64enc}}}}\n"
    (folder / "templates/all.yaml").write_text('{{range .Files.Get "inputs.json" | mustFromJson}}' + each + "{{end}}")
    done = subprocess.run([require("helm"), "template", folder], capture_output=True, text=True, check=True)
    answers = [json.loads(base64.b64decode(line[2:])) for line in done.stdout.splitlines()[2:]]
    assert len(answers) == len(inputs)
    return answers
