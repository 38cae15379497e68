"""The package as users get it: from a wheel or a git URL, outside the clone.

Nothing is downloaded. The new environment gets links to this one's packages, but only to those
that the package declares, so an undeclared dependency fails here.
"""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parent.parent
SOURCES = ("pyproject.toml", "README.md", "LICENSE", ".gitignore", "envs", "training", "configs")
EXAMPLES = ("examples/connect_four.py", "examples/leduc_poker.py")
BRIEFLY = (
    *("total_steps=256", "num_envs=16", "ppo.n_steps=8", "ppo.batch_size=64", "threads=1"),
    *("evaluation.games=4", "evaluation.final_games=4"),
)


def run(*command, status=0, **settings):
    finished = subprocess.run(command, capture_output=True, text=True, **settings)
    assert finished.returncode == status, finished.stdout + finished.stderr
    return finished


def needed_by(distribution, extras, found):
    for requirement in map(Requirement, distribution.requires or ()):
        marker = requirement.marker
        is_wanted = not marker or any(marker.evaluate({"extra": extra}) for extra in ("", *extras))
        if is_wanted and requirement.name not in found:
            found[requirement.name] = metadata.distribution(requirement.name)
            needed_by(found[requirement.name], requirement.extras, found)
    return found


class Install:
    """A new environment in this folder. Calling it runs one of its programs there."""

    def __init__(self, folder, source, extras=()):
        self.folder, prefix = folder, folder / "venv"
        venv.create(prefix, clear=True, symlinks=True)
        self.packages = Path(sysconfig.get_path("purelib", "venv", {"base": prefix}))
        built = folder / "built"
        shutil.rmtree(built, ignore_errors=True)
        pip, offline = (sys.executable, "-m", "pip"), ("--no-deps", "--no-index")
        if isinstance(source, str):  # a URL, built with the hatchling at hand
            run(*pip, "wheel", *offline, "--no-build-isolation", "--wheel-dir", built, source)
            (source,) = built.glob("*.whl")
        run(*pip, "--python", prefix / "bin/python", "install", *offline, "--no-compile", source)
        (ours,) = metadata.distributions(name="ludotheque", path=[str(self.packages)])
        for distribution in needed_by(ours, extras, {}).values():
            for name in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
                if not (self.packages / name).is_symlink():
                    (self.packages / name).symlink_to(distribution.locate_file(name))

    def __call__(self, program, *arguments, status=0, typed=""):
        variables = dict(os.environ)
        variables.pop("PYTHONPATH", None)
        command = self.folder / "venv/bin" / program
        return run(command, *arguments, status=status, cwd=self.folder, env=variables, input=typed)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("elsewhere")


@pytest.fixture(scope="module")
def git_url(tmp_path_factory):
    """A repository of the sources as they are now, committed or not."""
    clone = tmp_path_factory.mktemp("clone")
    (clone / "examples").mkdir()
    for name in (*SOURCES, "docs/games", *EXAMPLES):
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, clone / name)
    author = ("-c", "user.name=test", "-c", "user.email=test@example.org")
    variables = {"PATH": os.environ["PATH"]}  # none of the developer's hooks or signing
    for command in (["init"], ["add", "."], ["commit", "-m", "Test"]):
        run("git", *author, *command, cwd=clone, env=variables)
    return f"git+{clone.as_uri()}"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    built = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", built, cwd=ROOT)
    return next(built.glob("*.whl"))


def test_the_wheel_holds_every_source_and_data_file(wheel):
    places = {"envs/ludotheque": "ludotheque", "configs": "ludotheque/configs"}
    places["training/ludotheque_training"] = "ludotheque_training"
    places["docs/games"] = "ludotheque/docs/games"
    expected = {
        f"{target}/{path.relative_to(ROOT / source).as_posix()}"
        for source, target in places.items()
        for path in (ROOT / source).rglob("[!.]*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    expected |= {f"ludotheque/{name}" for name in EXAMPLES}
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected
    assert {"ludotheque/py.typed", "ludotheque_training/py.typed"} <= expected


def test_without_extras_games_and_agents_work_and_the_rest_says_what_to_install(folder, wheel):
    installed = Install(folder, wheel)
    assert "No module named 'torch'" in installed("python", "-c", "import torch", status=1).stderr

    listing = installed("ludotheque", "list").stdout
    assert "quickstart" in listing
    agents = "random", "heuristic", "baseline"
    standings = installed("ludotheque", "tournament", "dames", *agents, "--games", "20", "--json")
    assert tuple(each["name"] for each in json.loads(standings.stdout)["agents"]) == agents[::-1]

    checked = installed("ludotheque", "check", "cat_and_mouse").stdout
    assert 'pip install ".[train]"' in checked
    assert checked.endswith(" 0 failed\n")

    for extra, *command in (
        ("train", "train", "quickstart"),
        ("train", "sweep", "quickstart", "--grid", "seed=0,1"),
        ("ray", "tournament", "dames", "random", "heuristic", "--cpus", "1"),
    ):
        assert f'pip install ".[{extra}]"' in installed("ludotheque", *command, status=2).stderr


def test_train_evaluate_and_check_work(folder, git_url):
    installed = Install(folder, git_url, ["train"])
    where = installed("python", "-c", "import ludotheque; print(ludotheque.__file__)").stdout
    assert Path(where.strip()).is_relative_to(installed.packages)

    installed("ludotheque", "train", "quickstart", "--out", "run", "--set", *BRIEFLY)
    match = installed("ludotheque", "evaluate", "dames", "run", "random", "--games", "8", "--json")
    assert json.loads(match.stdout)["games"] == 8

    checked = installed("ludotheque", "check", "cat_and_mouse", "--json")
    environments = json.loads(checked.stdout)["environments"]
    verdicts = {each["check"]: each["status"] for env in environments for each in env["checks"]}
    assert verdicts["api_test"] == verdicts["sb3_check_env"] == "passed"


def test_every_command_takes_a_users_game(folder, wheel):
    installed, game = Install(folder, wheel, ["train", "ray"]), "connect_four:ConnectFour"
    for name in ("connect_four.py", "connect_four.yaml"):
        shutil.copy(ROOT / "examples" / name, folder)

    assert installed("ludotheque", "check", game).stdout.endswith(" 0 failed\n")

    shorter = "--set", "total_steps=400_000", "evaluation.times=1"
    installed("ludotheque", "train", "connect_four.yaml", "--out", "four", *shorter)
    agents = "four", "random", "--games", "400", "--seed", "12345"
    match = installed("ludotheque", "evaluate", game, *agents, "--record", "four.txt", "--json")
    # Filling one column after another scores about 0.75, and so may an untrained network.
    assert json.loads(match.stdout)["agents"][0]["interval"][0] > 0.85

    moves = "".join(f"{column}\n" * 7 for column in range(1, 8))
    played = installed("ludotheque", "play", game, "four", "--record", "mine.txt", typed=moves)
    assert "1 2 3 4 5 6 7" in played.stdout
    assert "result: player_" in (folder / "mine.txt").read_text("utf-8")

    refused = installed("ludotheque", "replay", "mine.txt", "--json", status=1)
    assert "module:Class" in refused.stderr
    replayed = installed("ludotheque", "replay", "four.txt", "--game", game, "--check")
    assert "400 " in replayed.stdout

    grid = "--grid", "seed=0,1", "--set", *BRIEFLY
    installed("ludotheque", "sweep", "connect_four.yaml", *grid, "--out", "seeds", "--cpus", "2")
    assert len(list(folder.glob("seeds/*/policy.safetensors"))) == 2
