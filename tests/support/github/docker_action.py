"""Give a container a pull request on the double, as a runner gives one to a Docker action. For scripts/check_image.sh.

python -m support.github.docker_action FOLDER RUNNER... -- CONTAINER_AND_COMMAND...

FOLDER must be mounted as /github/runner_temp.
"""

import subprocess
import sys
from pathlib import Path

from support.github.project import DELETE_ONE, EDIT, Project


def main(folder, words):
    runner, command = words[: words.index("--")], words[words.index("--") + 1 :]
    project = Project(folder)
    try:
        project.open({"web/kustomization.yaml": "resources: [settings.yaml]\n"})
        for files, code, verdict in ((EDIT, 0, "1 app changes"), (DELETE_ONE, 3, "Blocked")):
            variables = project.environment(project.push(files), folder)
            variables |= {"GITHUB_EVENT_PATH": "/github/runner_temp/event.json", "INPUT_TOKEN": "write"}
            options = [f"--env={name}={value}" for name, value in variables.items()]
            assert subprocess.run([*runner, *options, *command]).returncode == code
            (comment,) = project.github.comments
            assert verdict in comment["body"], comment["body"]
        assert [check["conclusion"] for check in project.github.check_runs] == ["neutral", "action_required"]
    finally:
        project.github.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
