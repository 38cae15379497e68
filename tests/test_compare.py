"""`ludotheque compare`, on copies of a released run folder with known scores written into them."""

import csv
import io
import json
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml

from ludotheque.cli import main
from ludotheque.evaluation.ratings import Estimates
from ludotheque.support.text import ResultTable
from ludotheque_training.compare.results import band, group_intervals, mean_interval, student_95

RELEASED = Path(__file__).parent / "data" / "run_format_1"
HOSTILE = r"</script><b>\input{x} 50% $a$ & a_b|#~^"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make_run(name, score=0.5, against="random", curve=((256, 1, 0.1), (512, 2, 0.5)), **changes):
    folder = Path("runs", name)
    folder.mkdir(parents=True)
    shutil.copy(RELEASED / "policy.safetensors", folder)
    config = yaml.safe_load((RELEASED / "config.yaml").read_text())
    for key, value in changes.items():
        config[key] = config[key] | value if isinstance(value, dict) else value
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    summary = json.loads((RELEASED / "summary.json").read_text())
    summary["results"] = {against: summary["results"]["random"] | {"score": score}}
    (folder / "summary.json").write_text(json.dumps(summary))
    with (folder / "metrics.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["steps", "seconds", f"eval/{against}"], *curve])
    return folder


@pytest.fixture
def two_settings():
    for seed, score in enumerate((0.4, 0.5, 0.6)):
        make_run(f"slow{seed}", score, seed=seed)
    make_run("fast", 0.9, ppo={"learning_rate": [0.01]})


@pytest.fixture
def compared(command):
    def run(*arguments):
        status, out, err = command("compare", *arguments, "--json")
        assert status == 0, err
        return json.loads(out)

    return run


def settings_of(report):
    return {row["setting"]: len(row["scores"]) for row in report["results"]}


def test_intervals_are_students():
    published = {1: 12.706, 2: 4.303, 9: 2.262, 120: 1.980}
    assert {count: round(student_95(count), 3) for count in published} == published
    assert mean_interval([0.4, 0.5, 0.6]) == pytest.approx((0.2516, 0.7484), abs=1e-4)
    assert mean_interval([0.1, 0.9]) == (0.0, 1.0)


def test_curves_are_averaged_only_where_every_seed_has_one():
    at, means, intervals = band([[(0, 0), (10, 1)], [(2, 0.4), (6, 0.4), (30, 0.4)]])
    assert at == [2, 6, 10]
    assert means == pytest.approx([0.3, 0.5, 0.7])
    assert len(intervals) == 3
    assert band([[(1, 0.25)], [(3, 0.75)]])[:2] == ([2], [0.5])


@pytest.mark.usefixtures("two_settings")
def test_runs_are_grouped_by_config(compared):
    fast, slow = compared("runs", "runs/slow0/../slow1")["results"]
    assert (fast["setting"], fast["mean"], fast["interval"]) == (
        "ppo.learning_rate=0.01",
        0.9,
        None,
    )
    assert (slow["setting"], slow["mean"]) == ("ppo.learning_rate=0.001", 0.5)
    assert slow["interval"] == pytest.approx((0.2516, 0.7484), abs=1e-4)
    assert slow["curves"]["steps"]["at"] == [256, 512]
    assert slow["curves"]["seconds"]["at"] == [1, 2]
    assert settings_of(compared("runs", "--ignore", "ppo")) == {"cat_and_mouse": 4}


def edit_summary(folder, result, **facts):
    summary = json.loads((folder / "summary.json").read_text())
    summary["results"]["random"] |= result
    (folder / "summary.json").write_text(json.dumps(summary | facts))


def test_seeds_that_win_every_game_still_have_an_interval(compared):
    for seed in range(4):
        folder = make_run(str(seed), 1.0, seed=seed, curve=[(512, 2, 1.0)])
        edit_summary(folder, {"interval": [0.9, 1.0]})
    (row,) = compared("runs")["results"]
    assert row["interval"] == pytest.approx([0.95, 1])  # four seeds halve the margin
    assert row["curves"]["steps"]["intervals"][0][0] < 0.99


def test_runs_with_payoffs_are_ranked_by_mean_return(compared, command):
    for name, score, chips in (("a0", 0.9, -3.0), ("a1", 0.9, -2.0), ("b0", 0.1, 4.0)):
        folder = make_run(name, score, seed=int(name[1]), rivalry=0.5 * (name == "b0"))
        result = {"mean_return": chips, "return_interval": [chips - 0.1, chips + 0.1]}
        edit_summary(folder, result, has_payoffs=True)
        (folder / "metrics.csv").write_text(f"steps,eval/random,return/random\n512,0.5,{chips}")
    best, worst = compared("runs")["results"]
    assert (best["mean"], worst["mean"], worst["curves"]["steps"]["means"]) == (4, -2.5, [-2.5])
    assert worst["interval"] == pytest.approx([-2.5 - 12.706 / 2, -2.5 + 12.706 / 2], abs=1e-2)
    assert "mean return" in command("compare", "runs")[1]
    make_run("released", seed=2, rivalry=0.0)
    assert "random (score)" in command("compare", "runs")[1]


@pytest.mark.slow
def test_runs_that_tracked_exploitability_are_ranked_by_it(compared, command):
    """The setting that earns more against `random` is the easier to exploit."""
    for name, chips, gain in (("a0", 2, 0.9), ("a1", 2, 1.1), ("b0", 1, 0.2), ("b1", 1, 0.22)):
        folder = make_run(name, seed=int(name[1]), rivalry=0.5 * (name[0] == "b"))
        result = {"mean_return": chips, "return_interval": [chips - 0.1, chips + 0.1]}
        edit_summary(folder, result, has_payoffs=True, exploitability=gain)
        (folder / "metrics.csv").write_text(f"steps,return/random,exploitability\n512,0,{gain}")
    rows = compared("runs")["results"]
    assert [(row["setting"], row["ranked_by"], row["mean"]) for row in rows] == [
        ("rivalry=0.5", "exploitability", pytest.approx(0.21)),
        ("rivalry=0.0", "exploitability", 1),
        ("rivalry=0.5", "mean_return", 1),
        ("rivalry=0.0", "mean_return", 2),
    ]
    assert rows[0]["interval"] == pytest.approx([0.21 - 0.12706, 0.21 + 0.12706], abs=1e-4)
    assert rows[1]["curves"]["steps"]["means"] == [1]
    assert "(exploitability) & 2 & 0.210" in command("compare", "runs", "--latex")[1]
    assert command("compare", "runs", "--plot", "curves.svg")[0] == 0
    assert "exploitability" in Path("curves.svg").read_text("utf-8")


def test_a_run_that_went_on_after_its_summary_is_not_finished(compared):
    make_run("a"), make_run("b", seed=1, curve=[(512, 1, 0.5), (768, 2, 0.5)])
    assert "is left out: it has not finished" in compared("runs")["warnings"][0]


@pytest.mark.usefixtures("two_settings")
def test_a_pattern_works_where_no_shell_expands_it(compared):
    Path("runs", "scores.png").touch()
    assert settings_of(compared("runs/s*")) == {"cat_and_mouse": 3}
    make_run("odd[1]")
    assert list(compared("runs/odd[1]")["results"][0]["scores"]) == [str(Path("runs/odd[1]"))]


@pytest.mark.usefixtures("two_settings")
def test_a_tournament_takes_a_pattern_too(command):
    out = command("tournament", "cat_and_mouse", "runs/slow?", "random", "--games", 2, "--json")[1]
    assert len(json.loads(out)["agents"]) == 4


@pytest.mark.parametrize("flags", [[], ["--csv"], ["--markdown"], ["--latex"]])
def test_output_that_cannot_hold_a_name_escapes_it(flags, monkeypatch):
    results = {name: {"score": 1, "interval": [0, 1]} for name in ("šach è", "ř")}
    edit_summary(make_run("a"), {}, results=results)
    monkeypatch.setattr(sys, "stdout", out := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert main(["compare", "runs", *flags]) == 0
    out.seek(0)
    text = out.read()
    assert ("šach è" in text, "\\u0159" in text) == (True, True)


@pytest.mark.usefixtures("two_settings")
def test_every_format_holds_the_same_figures(command):
    wanted = {
        "--csv": "ppo.learning_rate=0.001,random,3,0.5,0.2515",
        "--markdown": "| ppo.learning_rate=0.001 | random | 3 | 0.500 | 0.252 to 0.748 | 512 | 6 |",
        "--latex": r"ppo.learning\_rate=0.001 & random & 3 & 0.500 & 0.252 to 0.748 & 512 & 6 \\",
    }
    for flag, line in wanted.items():
        assert line in command("compare", "runs", flag)[1]
    assert "3  0.500  0.252 to 0.748" in command("compare", "runs")[1]


def test_a_released_run_is_grouped_with_one_that_states_newer_keys(compared):
    make_run("new", seed=1, algorithm="ppo", init=None)
    assert settings_of(compared(RELEASED, "runs/new")) == {"cat_and_mouse": 2}


def test_a_repeated_seed_and_an_unfinished_run_are_left_out(compared):
    make_run("a"), make_run("b")
    (make_run("c", seed=1) / "summary.json").unlink()
    report = compared("runs")
    assert settings_of(report) == {"cat_and_mouse": 1}
    assert [each.split(" is left out")[0][-1] for each in report["warnings"]] == ["b", "c"]


def test_the_machine_tells_settings_apart_only_where_it_is_all_that_differs(compared):
    make_run("a", seed=0), make_run("b", seed=1, threads=2)
    report = compared("runs")
    assert settings_of(report) == {"cat_and_mouse": 2}
    assert "differ in threads" in report["warnings"][0]
    make_run("c", seed=0, threads=2)
    assert settings_of(compared("runs")) == {"threads=1": 1, "threads=2": 2}


def test_a_name_is_kept_short_and_the_other_differences_are_told(compared):
    make_run("a")
    make_run("b", total_steps=9, rivalry=0.5, ppo={"gamma": 0.5, "n_epochs": 1})
    report = compared("runs")
    assert settings_of(report) == {"total_steps=512": 1, "total_steps=9": 1}
    assert report["warnings"] == [
        "the settings differ in more keys than their names show: ppo.n_epochs, ppo.gamma, rivalry"
    ]


@pytest.mark.slow
@pytest.mark.usefixtures("two_settings")
def test_a_tournament_rates_each_setting_from_the_anchor(compared):
    report = compared("runs", "--tournament", "--games", "8", "--anchor", "random")
    rated = {agent["name"]: agent["rating"] for agent in report["tournament"]["agents"]}
    assert rated["random"] == 0
    for row in report["results"]:
        ratings = [rated[name] for name in row["scores"]]
        assert row["rating"] == pytest.approx(sum(ratings) / len(ratings))


def test_the_error_that_seeds_share_with_the_anchor_is_in_their_interval():
    """Each seed has a variance of 1 of its own, and all of them share one of 100."""
    covariance = np.pad(np.eye(3) + 100, (0, 1))
    estimates = Estimates(np.array([399.0, 400, 401, 0]), covariance, np.eye(4)[3])
    margin = 1.96 * (100 + 1 / 3) ** 0.5
    expected = pytest.approx((400 - margin, 400 + margin), abs=0.1)
    assert group_intervals(estimates, [[0, 1, 2]]) == [expected]


def test_the_scatter_of_seeds_and_their_shared_error_are_joined_as_cochran_and_cox_do():
    """The mean of the three has a variance of 100 / 3 by their scatter, and they share 100."""
    covariance = np.pad(np.eye(3) + 100, (0, 1))
    estimates = Estimates(np.array([390.0, 400, 410, 0]), covariance, np.eye(4)[3])
    margin = (4.303 * 100 / 3 + 1.96 * 100) / (100 / 3 + 100) ** 0.5
    expected = pytest.approx((400 - margin, 400 + margin), abs=0.01)
    assert group_intervals(estimates, [[0, 1, 2]]) == [expected]


def test_a_config_cannot_make_a_comparison_import_a_module(command):
    for seed in (0, 1):
        make_run(str(seed), seed=seed, game="no_such_module:Game")
    assert command("compare", "runs")[0] == 0
    status, _, err = command("compare", "runs", "--tournament")
    assert (status, "--trust" in err) == (2, True)


@pytest.mark.slow
def test_names_stay_plain_text_in_the_picture(command):
    make_run("a", against=HOSTILE)
    assert command("compare", "runs", "--plot", "curves.svg")[0] == 0
    tags = {element.tag.split("}")[-1] for element in ElementTree.parse("curves.svg").iter()}
    assert "path" in tags
    assert not tags & {"b", "script"}


def test_names_stay_plain_text_in_tables():
    table = ResultTable(["name"], [[HOSTILE], ["[1] --"]], notes=["a\n\\input{x}"])
    latex = table.to_latex().splitlines()
    assert latex[0] == r"% a\textbackslash{}n\textbackslash{}input\{x\}"
    assert latex[5:7] == [
        r"\textless{}/script\textgreater{}\textless{}b\textgreater{}\textbackslash{}input\{x\} "
        r"50\% \$a\$ \& a\_b\textbar{}\#\textasciitilde{}\textasciicircum{} \\",
        r"{[}1{]} -{}- \\",
    ]
    assert r"| \</script\>\<b\>\\input{x} 50% \$a\$ \& a_b\|#\~^ |" in table.to_markdown()
    cell = next(ElementTree.fromstring(f"<div>{table.to_html()}</div>").iter("td"))
    assert "".join(cell.itertext()) == HOSTILE


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere"], "does not exist"),
        (["runs/a/config.yaml"], "is a file"),
        (["."], "holds none"),
        (["runs", "--ignore", "ppo.gama"], "did you mean 'ppo.gamma'"),
        (["runs", "--plot", "curves.bmp"], "choose from: .png"),
        (["runs", "--plot", "runs/a/metrics.csv"], "already exists"),
        (["runs", "--anchor", "random"], "setting of the tournament"),
    ],
)
def test_bad_arguments_are_refused(command, arguments, cause):
    make_run("a")
    status, _, err = command("compare", *arguments)
    assert (status, cause in err) == (2, True), err


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("summary.json", '{"format": 1, "res', "is damaged"),
        ("summary.json", '{"format": 2}', "has format 2"),
        ("metrics.csv", "steps,seconds,eval/random\n1,1,nan", "is damaged"),
        ("config.yaml", "game: dames\ncolour: red", "colour"),
    ],
)
def test_a_damaged_run_is_named(command, name, content, cause):
    (make_run("a") / name).write_text(content)
    status, _, err = command("compare", "runs")
    assert (status, cause in err, str(Path("runs/a")) in err) == (2, True, True), err


@pytest.mark.slow
def test_it_needs_neither_ray_nor_torch():
    code = (
        "import sys; sys.modules['ray'] = sys.modules['torch'] = None;"
        "from ludotheque.cli import main; sys.exit(main(sys.argv[1:]))"
    )
    subprocess.run([sys.executable, "-c", code, "compare", RELEASED, "--plot", "a.png"], check=True)
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")
