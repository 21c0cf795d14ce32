"""`argoplan github` as a process: the job's exit code is the required check."""

import pytest
from support.github.project import BREAK, DELETE_ONE, DOCS, EDIT


@pytest.fixture
def job(project, step):
    def run_job(files, **inputs):
        given = {"INPUT_CACHE-DIR": str(project.folder / "cache")}  # As a Docker action spells them.
        given |= {f"INPUT_{name.upper()}": value for name, value in inputs.items()}
        return step(project.open(files), lambda env, _: project.repo.run("github", env=env | given)).outcome

    return run_job


@pytest.mark.parametrize(
    ("files", "inputs", "code"),
    [
        pytest.param(DOCS, {"diff_exit_code": "7"}, 0, id="unchanged"),
        pytest.param(EDIT, {}, 0, id="changes"),
        pytest.param(EDIT, {"diff_exit_code": "7"}, 7, id="changes, with a code"),
        pytest.param(EDIT, {"detailed_exitcode": "true"}, 2, id="changes, detailed"),
        pytest.param(BREAK, {}, 2, id="failure"),
        pytest.param(BREAK, {"detailed_exitcode": "True"}, 1, id="failure, detailed"),
        pytest.param(DELETE_ONE, {"diff_exit_code": "0"}, 3, id="blocked"),
        pytest.param(DELETE_ONE, {"guard": "none"}, 0, id="no guard"),
    ],
)
def test_exit_code(job, files, inputs, code):
    assert job(files, **inputs).returncode == code


@pytest.mark.parametrize(
    ("inputs", "code", "cause"),
    [
        ({"guard": "statefull"}, 2, "guard"),
        ({"strict": "yes", "detailed_exitcode": "true"}, 1, "strict must be true or false"),
        ({"diff_exit_code": "2"}, 2, "not 2 (failure)"),
        ({"pull_request": "seven"}, 2, "pull request's number"),
    ],
)
def test_wrong_input_has_the_code_of_a_failure(job, inputs, code, cause):
    done = job(EDIT, **inputs)
    assert done.returncode == code
    assert cause in done.stderr
    assert "Traceback" not in done.stderr
