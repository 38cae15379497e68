"""`ludotheque dataset`."""

import json
import tracemalloc

import numpy as np
import pytest

import ludotheque
from ludotheque.adapters import datasets

pytestmark = pytest.mark.slow
calls = []


@pytest.fixture
def dataset(command, tmp_path):
    def make(*arguments, status=0):
        path = tmp_path / "games.npz"
        path.unlink(missing_ok=True)
        found, out, err = command("dataset", *arguments, "--out", path)
        assert found == status, err
        assert not list(tmp_path.glob(".*"))
        with np.load(path) as file:
            return dict(file), out + err

    return make


def games_of(data):
    return [data["episode"] == number for number in range(len(data["final_return"]))]


def test_the_rows_are_what_an_environment_shows_and_pays(dataset):
    options = {"pegs": 3, "win_rule": "filled", "reward": "progress", "max_turns": 30}
    flags = ["--option", *(f"{key}={value}" for key, value in options.items())]
    data, _ = dataset(
        "chinese_checkers", "heuristic", "random", "--games", 6, "--opening-moves", 0, *flags
    )
    names = np.array(json.loads(data["metadata"].item())["agents"])
    assert {*data["seat"][names[data["agent"]] == "random"]} == {0, 1}
    env = ludotheque.env("chinese_checkers", **options)
    for number, rows in enumerate(games_of(data)):
        env.reset()
        waiting, latest = iter(np.flatnonzero(rows)), {}
        for agent in env.agent_iter():
            seen, reward, terminated, truncated, _ = env.last()
            if (row := latest.get(agent)) is not None:
                assert data["reward"][row] == pytest.approx(reward, abs=1e-6)
                assert (data["terminated"][row], data["truncated"][row]) == (terminated, truncated)
            if terminated or truncated:
                final = data["final_observation"][number, int(agent[-1])]
                assert (final == seen["observation"]).all()
                env.step(None)
                continue
            row = latest[agent] = next(waiting)
            assert agent == f"player_{data['seat'][row]}"
            assert all((data[key][row] == seen[key]).all() for key in seen)
            env.step(data["action"][row])
        assert data["final_return"][number] == pytest.approx(env.game_state.returns(), abs=1e-6)
        own = rows & (data["seat"] == 1)
        to_go = data["reward"][own][::-1].cumsum()[::-1]
        assert data["return_to_go"][own] == pytest.approx(to_go, abs=1e-5)


def test_a_deterministic_agent_gives_each_game_once(dataset):
    """American draughts has seven first moves."""
    player = ("dames", "tests.support:first_legal", "--option", "rules=american")
    data, said = dataset(*player, "--opening-moves", 1, "--games", 20)
    assert (
        len({data["action"][rows].tobytes() for rows in games_of(data)}) == len(games_of(data)) == 7
    )
    assert "only 7 different games of the 20" in said
    data, _ = dataset(*player, "--opening-moves", 1, "--games", 20, "--keep-repeats")
    assert len(games_of(data)) == 20


def test_forced_actions_can_be_left_out_and_no_reward_goes_with_them(dataset):
    arguments = ("dames", "random", "--games", 10, "--option", "rules=american")
    every, choices = dataset(*arguments)[0], dataset(*arguments, "--skip-forced")[0]
    has_choice = every["action_mask"].sum(axis=1) > 1
    assert not has_choice.all()
    assert (choices["observation"] == every["observation"][has_choice]).all()
    paid = np.zeros((10, 2))
    np.add.at(paid, (choices["episode"], choices["seat"]), choices["reward"])
    assert (paid == every["final_return"]).all()


def test_a_search_gives_its_weights_on_any_number_of_threads(dataset):
    arguments = ("dames", "baseline@16", "random", "--games", 6, "--max-moves", 20)
    data, _ = dataset(*arguments)
    weights, searched = data["search_weights"], data["agent"] == 0
    assert weights.sum(axis=1) == pytest.approx(searched.astype(float), abs=1e-5)
    assert not weights[~data["action_mask"]].any()
    assert (weights.argmax(axis=1) == data["action"])[searched].mean() > 0.9
    assert data["truncated"].sum() == 12
    assert (dataset(*arguments, "--threads", 2)[0]["search_weights"] == weights).all()


def test_a_file_of_records_loses_its_repeats_and_keeps_its_resignations(dataset, tmp_path):
    path = tmp_path / "games.txt"
    report = ludotheque.evaluate("dames", ["tests.support:first_legal"], 8, record=path)
    data, said = dataset(path)
    assert (len(games_of(data)), report.distinct_games) == (4, 4)
    assert "Left out 4 games that repeated" in said
    examples = [*ludotheque.read_records(path)[0].examples()]
    assert data["action"][games_of(data)[0]].tolist() == [action for *_, action in examples]

    (path := tmp_path / "game.pdn").write_text('[GameType "21"]\n1. 11-15 23-19 2. 8-11 0-1')
    data, _ = dataset(path)
    assert (data["reward"].tolist(), data["terminated"].tolist()) == ([0, 1, -1], [0, 1, 1])


def test_memory_does_not_grow_with_the_games(dataset, command, tmp_path, monkeypatch):
    monkeypatch.setattr(datasets, "_GAMES_AT_ONCE", 8)
    monkeypatch.setattr("ludotheque.adapters.datasets._BYTES_AT_ONCE", 10_000)
    dataset("dames", "random", "--games", 1)

    def peak(games):
        tracemalloc.start()
        command("dataset", "dames", "random", "--games", games, "--out", tmp_path / f"{games}.npz")
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(160) < 1.5 * peak(16)


def dies_late(observations, masks):
    calls.append(len(masks))
    if len(calls) > 30:
        raise KeyboardInterrupt
    return masks.argmax(axis=1)


def test_an_interruption_keeps_the_finished_games(dataset):
    calls.clear()
    arguments = ("dames", f"{__name__}:dies_late", "--games", 8, "--max-moves", 24)
    data, said = dataset(*arguments, status=130)
    assert len(games_of(data)) == 4
    assert "holds only the first 4 games" in said


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["dames", "--out", "new.npz"], "to play a game, name its agents too"),
        (["dames", "random", "--out", "taken.npz"], "already exists"),
        (["taken.npz", "--games", "3", "--out", "new.npz"], "--games is for agents' games"),
        (["dames", "random", "--games", "0", "--out", "new.npz"], "games must be a whole number"),
    ],
)
def test_bad_input_is_refused(command, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taken.npz").write_text("mine")
    status, _, err = command("dataset", *arguments)
    assert (status, message in err) == (2, True), err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
