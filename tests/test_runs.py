"""What a run does whatever its learner: its config, its clock, its best policy and its stops."""

import errno
import json
import math
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from numba.core.compiler_lock import global_compiler_lock
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import ludotheque
from ludotheque import InputError
from ludotheque.networks.policy import Policy
from ludotheque_training import load_config, train
from ludotheque_training.run import trainer
from ludotheque_training.run.config_files import config_text, read_config
from ludotheque_training.run.evaluation import Evaluator, Selection, elo_lead
from ludotheque_training.run.learner import Learner, Update
from tests.small_runs import SMALL, contents, metrics, small

ROOT = Path(__file__).parent.parent


def written(folder, text):
    (folder / "given.yaml").write_text(text, "utf-8")
    return folder / "given.yaml"


def test_a_key_that_the_algorithm_would_ignore_is_refused_and_never_written(tmp_path):
    source = written(tmp_path, "game: dames")
    with pytest.raises(InputError, match="alphazero: it has no effect with algorithm: ppo"):
        load_config(source, {"alphazero": {}})
    for key, value in {"ppo.gamma": 0.9, "rivalry": 0.5, "network.policy": 8}.items():
        with pytest.raises(InputError, match="it has no effect with algorithm: alphazero"):
            load_config(source, {"algorithm": "alphazero", key: value})
    changes = {"algorithm": "alphazero", "network.module": "residual", "alphazero.trunk": 8}
    with pytest.raises(InputError, match=r"alphazero\.trunk: it has no effect with a network"):
        load_config(source, changes)
    for algorithm, other in (("ppo", "alphazero"), ("alphazero", "ppo")):
        config = load_config(source, {"algorithm": algorithm})
        text = config_text(config)
        assert f"\n{algorithm}:" in text
        assert f"\n{other}:" not in text
        assert config_text(load_config(written(tmp_path, text))) == text
        written(tmp_path, "game: dames")


def test_schedules_may_be_written_as_rl_zoo_does():
    assert small(**{"ppo.learning_rate": "lin_3e-4"}).ppo.learning_rate == [3e-4, 0]
    assert small(**{"ppo.clip_range": "lin_0.2"}).ppo.clip_range == [0.2, 0]
    assert small(**{"ppo.clip_range": 0.1}).ppo.clip_range == 0.1
    for bad in ("lin_fast", "lin_-1", -1):
        with pytest.raises(InputError, match=r"ppo\.clip_range\.0: "):
            small(**{"ppo.clip_range": bad})


@pytest.mark.parametrize("text", ["1e-3", "1_0", "010", "-.5E3", "no", "null", "a\u00a0b", "é: #"])
def test_a_text_in_a_saved_config_reads_back_as_that_text(tmp_path, text):
    config = small().model_copy(update={"init": text})
    assert read_config(written(tmp_path, config_text(config))).init == text


def test_ppo_refuses_a_cluster(tmp_path):
    with pytest.raises(InputError, match="address is for algorithm: alphazero"):
        train(small(), tmp_path / "run", address="127.0.0.1:1")
    assert not (tmp_path / "run").exists()


def knowing(game, sticks):
    """A Matchsticks policy that is right with up to so many `sticks`, and else takes one."""
    seen = np.array([game.parse(f"0:{left}").observe() for left in range(1, 11)], np.float32)
    logits = np.zeros((10, game.num_actions), np.float32)
    for left in range(1, 11):
        logits[left - 1, (left % 4 or 1) - 1 if left <= sticks else 0] = 1
    weights = np.linalg.lstsq(seen, logits, rcond=None)[0].T
    actor = [(weights, np.zeros(game.num_actions, np.float32))]
    critic = [(np.zeros((1, seen.shape[1]), np.float32), np.zeros(1, np.float32))]
    return Policy(game.name, {}, game.version, "relu", actor, critic)


@pytest.fixture
def scripted(matchsticks, monkeypatch):
    """Runs of a learner that knows as much as it is told at each update, by a clock of its own."""
    clock = [0.0]
    monkeypatch.setattr(trainer.time, "perf_counter", lambda: clock[0])

    def run(folder, knowledge, resume=False, callback=None, **changes):
        class Scripted(Learner):
            def begin(self, steps, seed):
                self.updates = steps // 100

            def update(self, progress):
                self.updates += 1
                clock[0] += 15
                return Update(100, {"progress": progress})

            def policy(self):
                return knowing(matchsticks, knowledge[getattr(self, "updates", 1) - 1])

            def save(self):
                return {}

            start_from = restore = lambda self, given: None

        monkeypatch.setattr(trainer, "make_learner", Scripted)
        count = len(knowledge)
        settings = {"game": "matchsticks", "total_steps": 100 * count, "evaluation.times": count}
        config = small(**settings | {"evaluation.games": 400} | changes)
        return train(config, folder, resume, progress=False, callback=callback)

    return run


def column(folder, name):
    return [float(row[name]) for row in metrics(folder) if row[name]]


@pytest.mark.slow
@pytest.mark.parametrize("rating_games", [0, 400])
def test_the_best_policy_is_kept_and_not_the_last(scripted, matchsticks, tmp_path, rating_games):
    summary = scripted(tmp_path, [0, 10, 0], **{"evaluation.rating.games": rating_games})
    assert summary.best_steps == 200
    assert (tmp_path / "policy.safetensors").read_bytes() == knowing(matchsticks, 10).to_bytes()
    assert ("rating/elo" in metrics(tmp_path)[0]) == bool(rating_games)


def scripted_report(score, games=400):
    """A match that the first of two agents ended with this `score`."""
    result = SimpleNamespace(score=score, performance=score)
    counts = dict.fromkeys(("games", "distinct_games", "independent_games"), games)
    return SimpleNamespace(agents=[result, result], ranked_by="score", **counts)


@pytest.mark.parametrize(
    ("opponents", "scores", "match", "is_replaced"),
    [
        ("self", (0.874, 0.904), 0.48, True),  # luck can explain that match
        ("self", (0.9, 0.5), 0.6, True),  # it does not train for those opponents
        ("self", (0.5, 0.9), 0.4, False),
        (["random", "self"], (0.4, 0.28), 0.7, True),  # neither overrules the other
        (["random", "self"], (0.4, 0.28), 0.5, False),
        ("random", (0.9, 0.88), 0.49, True),
        ("random", (0.9, 0.8), 0.6, False),
        ("random", (1.0, 1.0), 0.4, False),
    ],
)
def test_an_earlier_policy_stays_only_on_good_evidence_about_what_the_run_trains_for(
    monkeypatch, opponents, scores, match, is_replaced
):
    evaluator = Evaluator(small(opponents=opponents))
    results = dict(zip(("earlier", "later"), map(scripted_report, scores), strict=True))
    monkeypatch.setattr(evaluator, "reports", lambda policy, _: {"random": results[policy]})
    monkeypatch.setattr(evaluator, "head_to_head", lambda *_: scripted_report(match))
    selection = Selection(evaluator)
    assert selection.offer("earlier", 1)[0]
    assert selection.offer("later", 2)[0] == is_replaced


@pytest.mark.slow
def test_the_last_policy_is_kept_if_the_config_asks(scripted, matchsticks, tmp_path):
    summary = scripted(tmp_path, [0, 10, 3], **{"evaluation.keep": "last"})
    assert "The last policy, from step 300" in str(summary)
    assert (tmp_path / "policy.safetensors").read_bytes() == knowing(matchsticks, 3).to_bytes()


@pytest.mark.slow
def test_an_evaluation_may_sample_the_policy(scripted, tmp_path):
    """Three sticks can go in two ways from either seat, against a player who always takes one."""
    matchup = {"agent": "tests.support:first_legal", "options": {"position": "0:3"}}
    changes = {"evaluation.against": [matchup], "evaluation.final_games": 400}
    greedy, sampling = (
        scripted(tmp_path / str(sample), [10], **changes, **{"evaluation.sample": sample})
        for sample in (False, True)
    )
    assert [each.distinct_games for each in greedy.reports.values()] == [2]
    assert [each.distinct_games for each in sampling.reports.values()] == [4]


@pytest.mark.slow
def test_policies_that_the_opponents_cannot_tell_apart_are_rated_by_playing_each_other(
    scripted, tmp_path
):
    matchup = {"options": {"position": "0:1"}}  # whoever begins wins
    summary = scripted(
        tmp_path,
        [0, 3, 10, 0],
        **{"evaluation.against": [matchup], "evaluation.rating.opening_moves": 2},
    )
    assert column(tmp_path, "eval/random position=0:1") == [0.5] * 4
    first, second, third, fourth = column(tmp_path, "rating/elo")
    assert 0 == first < second < third > fourth
    assert summary.best_steps == 300


def test_a_lead_in_elo_is_the_odds_against_each_other_player():
    assert elo_lead(10 / 11, 10**9, 2) == pytest.approx(400)
    assert elo_lead(10 / 13, 10**9, 4) == pytest.approx(400)
    assert elo_lead(0.25, 8, 4) == pytest.approx(0)
    assert elo_lead(1, 100, 2) == pytest.approx(400 * math.log10(201))


@pytest.mark.slow
def test_the_clock_or_the_steps_lead_whichever_is_further_on(scripted, tmp_path):
    """Each update takes a quarter of a minute."""
    changes = {"max_minutes": 1, "evaluation.times": 2}
    assert scripted(tmp_path / "clock", [0] * 10, **changes).steps == 400
    assert column(tmp_path / "clock", "progress") == [0, 0.25, 0.5, 0.75]
    assert [bool(row["eval/random"]) for row in metrics(tmp_path / "clock")] == [0, 1, 0, 1]
    scripted(tmp_path / "clock", [0] * 10, resume=True, **changes | {"max_minutes": 1.25})
    assert column(tmp_path / "clock", "progress")[4:] == [0.8]
    assert scripted(tmp_path / "steps", [0] * 2, **changes).steps == 200


def test_a_clock_alone_lifts_the_limit_on_steps(tmp_path):
    assert load_config(written(tmp_path, "{game: dames, max_minutes: 5}")).total_steps is None
    with pytest.raises(InputError, match="would never end"):
        small(total_steps=None)


@pytest.mark.slow
def test_an_evaluation_may_search_with_the_policy(scripted, tmp_path):
    against = ["random", {"agent": "random", "search": 200}, "heuristic@20"]
    summary = scripted(tmp_path, [0], **{"evaluation.against": against, "evaluation.games": 4})
    assert list(summary.reports) == ["random", "random search=200", "heuristic@20"]
    alone, searching, _ = (report.agents[0].score for report in summary.reports.values())
    assert searching > alone
    results = json.loads((tmp_path / "summary.json").read_text())["results"].values()
    searches = [(each["search"], each["opponent_search"]) for each in results]
    assert searches == [(None, None), ("200:gumbel", None), (None, "20:gumbel")]
    assert "against random search=200: the policy searched with 200:gumbel" in str(summary)


@pytest.mark.slow
def test_the_exam_is_a_curve(tmp_path):
    changes = {"game": "cat_and_mouse", "evaluation.exam": 20, "total_steps": 1024}
    expected = []

    def sit(update):
        agent = update.policy()
        expected.append(ludotheque.exam(agent.game, agent, 20).score)

    train(small(**changes), tmp_path, progress=False, callback=sit)
    assert column(tmp_path, "eval/exam") == pytest.approx(expected)
    assert len(expected) == 2
    with pytest.raises(InputError, match=r"evaluation\.exam"):
        small("mouse_race", **{"evaluation.exam": 20})


@pytest.mark.slow
def test_a_run_starts_from_an_earlier_one_with_the_same_layers(tmp_path):
    brief = {"total_steps": 512, "evaluation.times": 1}
    train(small("mouse_race_2", **brief), tmp_path / "first", progress=False)
    brief |= {"init": str(tmp_path / "first"), "ppo.learning_rate": 0, "seed": 1}
    train(small("mouse_race_2", **brief), tmp_path / "second", progress=False)
    assert Policy.load(tmp_path / "second").to_bytes() == Policy.load(tmp_path / "first").to_bytes()
    bare = written(tmp_path, "{game: mouse_race, options: {players: 2}}")
    assert load_config(bare, {"init": brief["init"]}).network == small("mouse_race_2").network
    for name, changes, message in [
        ("mouse_race_2", {"network.value": 8}, r"value: \[16\].* but this run has .*value: \[8\]"),
        ("quickstart", {}, "init: .* was made for mouse_race"),
        ("quickstart", {"init": "heuristic"}, "init: heuristic is not a trained policy"),
    ]:
        with pytest.raises(InputError, match=message):
            train(small(name, **brief | changes), tmp_path / "third", progress=False)
    assert not (tmp_path / "third").exists()


@pytest.mark.slow
def test_a_run_whose_checkpoint_is_gone_is_not_started_again(scripted, tmp_path):
    scripted(tmp_path, [0])
    (tmp_path / "checkpoint.zip").unlink()
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"has no checkpoint\.zip"):
        scripted(tmp_path, [0], resume=True)
    assert contents(tmp_path) == before


def always_zero(observations, masks):
    return np.zeros(len(masks), int)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"evaluation.against": [{"opening_moves": 400}]}, r"evaluation\.against\.0: .*400"),
        ({"evaluation.against": [{"search": "lots"}]}, r"evaluation\.against\.0: .*lots"),
        ({"starts": [{}, {"opening_moves": 900, "weight": [0, 1]}]}, r"starts\.1: .*use fewer"),
        (
            {"opponents": ["random", {"agent": "tests.test_runs:always_zero", "weight": [0, 1]}]},
            r"opponents\.1",
        ),
        ({"evaluation.keep": "worst"}, r"evaluation\.keep: .*choose from: best, last, least_"),
        ({"evaluation.rating.search": 0}, r"evaluation\.rating: "),
    ],
)
def test_every_setting_is_tried_before_anything_is_written(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        train(small(**changes), tmp_path / "run", progress=False)
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_a_stop_is_heard_in_an_evaluation_which_is_made_on_resuming(
    scripted, tmp_path, monkeypatch
):
    reports, finished = Evaluator.reports, []

    def stopped(*arguments):
        signal.raise_signal(signal.SIGTERM)
        finished.append(reports(*arguments))

    with monkeypatch.context() as patch:
        patch.setattr(Evaluator, "reports", stopped)
        with pytest.raises(KeyboardInterrupt, match="Saved at step 100"):
            scripted(tmp_path, [0, 10])
    assert not finished
    scripted(tmp_path, [0, 10], resume=True, **{"evaluation.games": 50})  # none has counted yet
    assert len(column(tmp_path, "eval/random")) == 2
    with pytest.raises(InputError, match=r"trained with evaluation\.games: 50, not 400"):
        scripted(tmp_path, [0, 10], resume=True)


@pytest.mark.slow
def test_games_with_no_limit_on_turns_are_cut_off_and_reported(tmp_path):
    changes = {"game": "chinese_checkers", "options": {"max_turns": "none"}, "total_steps": 512}
    changes |= {"evaluation.games": 2, "evaluation.final_games": 2}
    with pytest.warns(UserWarning, match="learn nothing"):
        summary = train(small(**changes), tmp_path, progress=False)
    assert (
        json.loads((tmp_path / "summary.json").read_text())["results"]["random"]["truncated"] == 2
    )
    assert "warning, against random" in str(summary)


@pytest.mark.slow
def test_metrics_that_are_open_elsewhere_do_not_end_a_run(scripted, tmp_path, monkeypatch, capsys):
    replace = Path.replace

    def as_on_windows(source, target):
        if target.name == "metrics.csv" and target.exists():
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", as_on_windows)
        assert scripted(tmp_path, [0, 3, 10]).steps == 300
    assert capsys.readouterr().err.count("metrics.csv cannot be replaced") == 1
    assert len(metrics(tmp_path)) == 1
    scripted(tmp_path, [0, 3, 10], resume=True)
    assert len(metrics(tmp_path)) == 3


@pytest.mark.slow
def test_a_run_that_is_lengthened_and_stopped_has_no_summary(scripted, tmp_path):
    def interrupt(update):
        raise KeyboardInterrupt

    scripted(tmp_path, [0])
    with pytest.raises(KeyboardInterrupt, match="Saved at step 200"):
        scripted(tmp_path, [0, 3, 10], resume=True, callback=interrupt, **{"evaluation.times": 1})
    assert not (tmp_path / "summary.json").exists()
    scripted(tmp_path, [0, 3, 10], resume=True, **{"evaluation.times": 1})
    assert json.loads((tmp_path / "summary.json").read_text())["steps"] == 300


@pytest.mark.slow
def test_compiling_counts_neither_towards_the_minutes_nor_in_the_log(
    scripted, tmp_path, monkeypatch
):
    """Each update takes a quarter of a minute, and what Numba does under its lock takes an hour."""
    clock, compiling = time.perf_counter, [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: clock() + compiling[0])

    def update_that_compiles(steps, row):
        with global_compiler_lock, global_compiler_lock:
            compiling[0] += 3600
        return steps, row

    monkeypatch.setattr(sys.modules[__name__], "Update", update_that_compiles)
    assert scripted(tmp_path, [0] * 10, max_minutes=0.9).steps == 400
    assert column(tmp_path, "seconds") == pytest.approx([15, 30, 45, 60])


@pytest.mark.slow
def test_a_callback_hears_each_update_and_can_end_the_run(scripted, matchsticks, tmp_path):
    heard = []

    def callback(update):
        heard.append((update, update.policy()))
        return update.steps == 300 or "a text, which stops nothing"

    changes = {"evaluation.times": 2}
    summary = scripted(tmp_path, [0, 3, 10, 0], callback=callback, **changes)
    updates, agents = zip(*heard, strict=True)
    assert [each.steps for each in updates] == [100, 200, 300]
    assert [each.metrics["progress"] for each in updates] == [0, 0.25, 0.5]
    assert ["eval/random" in each.metrics for each in updates] == [False, True, False]
    assert [each.act(matchsticks.parse("0:7")) for each in agents] == [0, 0, 2]
    assert ludotheque.evaluate(matchsticks, [agents[2], agents[0]], 2).agents[0].wins
    with pytest.raises(InputError, match="inside the callback"):
        updates[0].policy()
    assert (summary.steps, summary.best_steps, summary.stopped_early) == (300, 300, True)
    assert not scripted(tmp_path, [0, 3, 10, 0], resume=True, **changes).stopped_early


@pytest.mark.slow
@pytest.mark.parametrize("error", [ZeroDivisionError, SystemExit])
def test_a_callback_that_raises_or_exits_loses_no_step(scripted, matchsticks, tmp_path, error):
    def fail(update):
        raise error

    with pytest.raises(error):
        scripted(tmp_path, [10] * 3, callback=fail, **{"evaluation.times": 1})
    assert column(tmp_path, "steps") == [100]
    agent = ludotheque.agent(tmp_path, matchsticks)  # though no policy has been evaluated
    assert agent.act(matchsticks.parse("0:7")) == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("answer", "steps"),
    [(torch.tensor(True), 100), (np.array([True]), 100), (np.True_, 100), (torch.tensor(1.0), 200)],
)
def test_true_stops_a_run_in_whatever_library_it_was_computed(scripted, tmp_path, answer, steps):
    assert scripted(tmp_path, [0, 0], callback=lambda _: answer).steps == steps


@pytest.mark.slow
def test_a_log_gets_a_line_for_each_evaluation_and_no_bar(tmp_path, capsys):
    train(small(total_steps=1024), tmp_path)
    lines = capsys.readouterr().err.splitlines()
    assert [line.split(": eval/random")[0] for line in lines] == ["step 512", "step 1,024"]


@pytest.mark.slow
def test_a_resumed_run_keeps_the_defaults_that_it_began_with(tmp_path):
    """As when a release has changed the recipe of a config that names only its game."""
    train(small(total_steps=512), tmp_path / "run", progress=False)
    bare = load_config(written(tmp_path, "{game: dames, total_steps: 1024, threads: 1}"))
    assert bare.has_self_play
    assert train(bare, tmp_path / "run", resume=True, progress=False).steps == 1024
    assert not load_config(tmp_path / "run").has_self_play


@pytest.mark.slow
def test_learning_without_a_folder_gives_the_policy_that_a_run_ends_with(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = small(total_steps=1024, opponents="self", **{"evaluation.keep": "last"})
    learnt = trainer.learn(config)
    assert (learnt.steps, learnt.was_interrupted, os.listdir()) == (1024, False, [])
    train(config, "run", progress=False)
    assert learnt.policy.to_bytes() == Path("run/policy.safetensors").read_bytes()
    stopped = trainer.learn(config, lambda _: signal.raise_signal(signal.SIGINT))
    assert (stopped.steps, stopped.was_interrupted) == (512, True)


@pytest.mark.slow
def test_a_puzzle_with_one_start_is_played_once_and_its_pegs_are_counted(tmp_path):
    summary = train(load_config(written(tmp_path, "game: solitaire"), SMALL), tmp_path / "run")
    usual, few_pegs, _ = summary.reports.values()
    assert (usual.games, few_pegs.games) == (1, 10)
    assert f"pegs_left {usual.measures['pegs_left']:.0f}" in str(summary)


@pytest.mark.slow
def test_tensorboard_reads_the_metrics_of_a_resumed_run(scripted, tmp_path):
    scripted(tmp_path, [0, 3])
    scripted(tmp_path, [0, 3, 10, 0], resume=True, **{"evaluation.times": 2})
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert [each.step for each in events.Scalars("progress")] == [100, 200, 300, 400]
    scores = [each.value for each in events.Scalars("eval/random")]
    assert scores == pytest.approx(column(tmp_path, "eval/random"))


@pytest.mark.slow
@pytest.mark.skipif(not Path("/dev/full").exists(), reason="it needs a device that is always full")
def test_a_disk_too_full_for_tensorboard_names_the_file(scripted, tmp_path):
    def fill_the_disk(update):
        (events,) = tmp_path.glob("tensorboard/*")
        events.unlink()
        events.symlink_to("/dev/full")

    with pytest.raises(OSError, match=r"No space left on device: .*tensorboard.events"):
        scripted(tmp_path, [0, 3], callback=fill_the_disk)
    assert column(tmp_path, "steps") == [100, 200]


def test_idle_threads_are_told_to_sleep_before_torch_is_imported():
    script = (
        "import os, sys; from ludotheque_training import run;"
        "print(os.environ['OMP_WAIT_POLICY'], 'torch' in sys.modules)"
    )
    others = {name: value for name, value in os.environ.items() if name != "OMP_WAIT_POLICY"}
    said = subprocess.check_output([sys.executable, "-c", script], env=others)
    assert said.split() == [b"PASSIVE", b"False"]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
def test_runs_of_both_learners_survive_kills_at_random_moments():
    said = subprocess.check_output([sys.executable, "-m", "tests.kills", "--kills", "2"], cwd=ROOT)
    assert said.count(b"nothing lost") == 2
