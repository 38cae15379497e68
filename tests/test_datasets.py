"""`ludotheque dataset`."""

import json
import resource
import signal
import tracemalloc

import numpy as np
import pytest

import ludotheque
from ludotheque.adapters import datasets
from ludotheque.games import registry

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


def test_every_game_is_kept_and_equal_games_share_a_group(dataset):
    """American draughts has seven first moves."""
    player = ("dames", "tests.support:first_legal", "--option", "rules=american")
    data, said = dataset(*player, "--opening-moves", 1, "--games", 41)
    pairs = {(data["action"][rows].tobytes(), *{*data["group"][rows]}) for rows in games_of(data)}
    assert len(games_of(data)) == 41
    assert [len({*column}) for column in zip(*pairs, strict=True)] == [len(pairs)] * 2 == [7, 7]
    assert "7 of the games are distinct" in said
    other, _ = dataset(*player, "--opening-moves", 1, "--games", 3, "--seed", 1, "--keep-repeats")
    assert {*other["group"]} < {*data["group"]}


def test_each_agent_has_each_seat_equally_often_however_often_games_repeat(dataset):
    agents = ("tests.support:first_legal", "heuristic", "--opening-moves", 0)
    data, _ = dataset("cat_and_mouse", *agents, "--games", 31)
    assert np.bincount([data["agent"][rows][0] for rows in games_of(data)]).tolist() == [16, 15]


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


def test_a_file_of_records_keeps_its_repeats_and_its_resignations(dataset, tmp_path):
    path = tmp_path / "games.txt"
    report = ludotheque.evaluate("dames", ["tests.support:first_legal"], 8, record=path)
    data, _ = dataset(path)
    assert (len(games_of(data)), len({*data["group"]}), report.distinct_games) == (8, 4, 4)
    examples = [*ludotheque.read_records(path)[0].examples()]
    assert data["action"][games_of(data)[0]].tolist() == [action for *_, action in examples]

    (path := tmp_path / "game.pdn").write_text('[GameType "21"]\n1. 11-15 23-19 2. 8-11 0-1')
    data, _ = dataset(path)
    assert (data["reward"].tolist(), data["terminated"].tolist()) == ([0, 1, -1], [0, 1, 1])


def test_a_file_is_read_in_its_encoding_and_with_its_own_game(
    dataset, tmp_path, matchsticks, caplog
):
    (path := tmp_path / "game.pdn").write_text('[Black "Dvořák"]\n1. 11-15 *', "cp1250")
    dataset(path)
    assert "as in --encoding cp1250" in caplog.text
    assert (
        "Dvořák"
        in json.loads(dataset(path, "--encoding", "cp1250")[0]["metadata"].item())["agents"]
    )
    ludotheque.evaluate(matchsticks, ["random"], 2, record=(path := tmp_path / "own.txt"))
    del registry.GAMES["matchsticks"]
    assert len(games_of(dataset(path, "--game", "tests.matchsticks:Matchsticks")[0])) == 2


def test_memory_does_not_grow_with_the_games(dataset, command, tmp_path, monkeypatch):
    monkeypatch.setattr(datasets, "_GAMES_AT_ONCE", 8)
    monkeypatch.setattr(datasets, "_BYTES_IN_MEMORY", 0)
    dataset("dames", "random", "--games", 1)

    def peak(games):
        tracemalloc.start()
        command("dataset", "dames", "random", "--games", games, "--out", tmp_path / f"{games}.npz")
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(200) < 1.5 * peak(20)


def signals_late(observations, masks):
    calls.append(len(masks))
    if len(calls) > 30:
        signal.raise_signal(calls[0])
    return masks.argmax(axis=1)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interruption_keeps_the_finished_games(dataset, number):
    calls[:] = [number]
    before = signal.signal(
        number, signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL
    )
    arguments = ("dames", f"{__name__}:signals_late", "--games", 8, "--max-moves", 24)
    try:
        data, said = dataset(*arguments, status=130)
    finally:
        signal.signal(number, before)
    assert len(games_of(data)) == 4
    assert "holds only the first 4 games" in said


def test_an_output_that_appears_meanwhile_is_kept(command, tmp_path, monkeypatch):
    def intruder(observations, masks):
        (tmp_path / "games.npz").write_text("mine")
        return masks.argmax(axis=1)

    monkeypatch.setitem(globals(), "intruder", intruder)
    arguments = ("dames", f"{__name__}:intruder", "--games", 2, "--max-moves", 6)
    assert "games-2.npz" in command("dataset", *arguments, "--out", tmp_path / "games.npz")[1]
    assert (tmp_path / "games.npz").read_text() == "mine"
    with np.load(tmp_path / "games-2.npz") as data:
        assert len(data["final_return"]) == 2


@pytest.mark.parametrize("bytes_in_memory", [0, 1 << 24])
def test_a_full_disk_keeps_the_games_that_fit(dataset, tmp_path, monkeypatch, bytes_in_memory):
    monkeypatch.setattr(datasets, "_BYTES_IN_MEMORY", bytes_in_memory)
    monkeypatch.setattr(datasets, "_CHUNK_BYTES", 50_000)
    whole, _ = dataset("dames", "random", "--games", 60)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    room = (tmp_path / "games.npz").stat().st_size * 2 // 3
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        part, said = dataset("dames", "random", "--games", 60, status=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert 20 < len(games_of(part)) < 60
    assert f"holds only the first {len(games_of(part))} games" in said
    for name in part.keys() - {"metadata"}:
        assert (part[name] == whole[name][: len(part[name])]).all()
    assert len(part["action"]) == (whole["episode"] < len(games_of(part))).sum()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["dames", "--out", "new.npz"], "to play a game, name its agents too"),
        (["dames", "random", "--out", "taken.npz"], "already exists"),
        (["taken.npz", "--games", "3", "--out", "new.npz"], "--games is for agents' games"),
        (["dames", "random", "--game", "a:B", "--out", "new.npz"], "--game is for a file"),
        (["dames", "random", "--games", "0", "--out", "new.npz"], "games must be a whole number"),
    ],
)
def test_bad_input_is_refused(command, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taken.npz").write_text("mine")
    status, _, err = command("dataset", *arguments)
    assert (status, message in err) == (2, True), err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
