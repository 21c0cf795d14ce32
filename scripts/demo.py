"""Plans a pull request on examples/gitops: it bumps an image, asks for too much memory, and removes a folder."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

EXAMPLE = Path("examples/gitops")
_IDENTITY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "demo"), ("EMAIL", "demo@example.com"), ("DATE", "2026-01-01T00:00:00Z"))
}


def build(folder: Path) -> None:
    """A repository with the branches `main` and `pr`."""

    def git(*args: str) -> None:
        env = os.environ | _IDENTITY | {"GIT_CONFIG_GLOBAL": os.devnull}
        subprocess.run(["git", "-C", folder, *args], env=env, check=True, stdout=subprocess.DEVNULL)

    shutil.copytree(Path(__file__).parent.parent / EXAMPLE, folder / EXAMPLE)
    git("init", "--quiet", "--initial-branch=main")
    git("remote", "add", "origin", "https://git.example.com/acme/gitops.git")
    git("add", "--all")
    git("commit", "--quiet", "--message=Deploy the shop")
    git("checkout", "--quiet", "-b", "pr")
    (folder / EXAMPLE / "services/checkout/values.yaml").write_text("tag: 1.42.0\n")
    (folder / EXAMPLE / "services/catalog/values.yaml").write_text("tag: 2.7.3\nmemory: 1Gi\n")
    shutil.rmtree(folder / EXAMPLE / "addons/reports-db")
    git("commit", "--quiet", "--all", "--message=Release checkout 1.42.0, give catalog more memory, and tidy up")
    git("checkout", "--quiet", "main")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other arguments go to `argoplan diff`.")
    parser.add_argument("--build", type=Path, metavar="DIR", help="only make the repository, in this folder")
    options, others = parser.parse_known_args()
    if options.build:
        build(options.build)
        return 0
    with tempfile.TemporaryDirectory() as folder:
        build(Path(folder))
        words = ["diff", "--base", "main", "--head", "pr", "--no-error-on-diff", *others]
        return subprocess.run([sys.executable, "-m", "argoplan", *words], cwd=folder, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
