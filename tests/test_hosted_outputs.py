"""Environments, records, datasets and OpenSpiel's players, on games of other libraries."""

import json
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pyspiel
import pytest
from open_spiel.python import policy
from open_spiel.python.algorithms import exploitability
from open_spiel.python.bots.uniform_random import UniformRandomBot

import ludotheque
from ludotheque import InputError
from ludotheque.adapters.gym import SeatEnv
from ludotheque.adapters.vector import SeatVectorEnv
from ludotheque.games import registry
from ludotheque_training import make_vec_env
from tests.support import first_legal

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def row_of(native, seat):
    """Oware's observation is of real numbers."""
    return np.array([*native.observation_tensor(seat), seat == 0, seat == 1], np.float32)


def test_every_interface_keeps_real_observations():
    game, native = (
        ludotheque.game("openspiel:oware"),
        pyspiel.load_game("oware").new_initial_state(),
    )
    settings = {"opponent": first_legal, "seat": 0}
    aec, single = ludotheque.env(game, mask="info"), SeatEnv(game, **settings)
    vector, sb3 = SeatVectorEnv(game, 2, **settings), make_vec_env(game, 2, 0, **settings)
    batch = ludotheque.batch(game, 1, dtype="float64")
    for each in (aec, single, vector, batch):
        each.reset(seed=0)
    sb3.reset()
    for _ in range(2):
        native.apply_action(action := native.legal_actions()[0])
        aec.step(action)
        step = batch.step([action])
    seen = [
        (aec.observe("player_0"), aec.observation_space("player_0")),
        (single.step(0)[0], single.observation_space),
        (vector.step([0, 0])[0][1], vector.single_observation_space),
        (sb3.step(np.array([0, 0]))[0][1], sb3.observation_space),
    ]
    assert not set(row_of(native, 0)) <= {0, 1}
    assert (step.observation[0] == row_of(native, 0)).all()
    for observation, space in seen:
        assert (observation == row_of(native, 0)).all()
        assert space.contains(observation)
        assert space.contains(observation - 2)
    with pytest.raises(InputError, match="real numbers, which the dtype int8 would cut"):
        ludotheque.env(game, dtype="int8")


def test_a_board_of_another_library_comes_as_planes():
    env = ludotheque.env("openspiel:tic_tac_toe", mask="info", planes="last")
    env.reset(seed=0)
    env.step(1)
    native = pyspiel.load_game("tic_tac_toe").new_initial_state().child(1)
    expected = np.reshape(native.observation_tensor(1), (3, 3, 3)).transpose(1, 2, 0)
    assert (env.observe("player_1")[..., :3] == expected).all()


def test_records_and_datasets_hold_what_the_original_game_gave(command):
    match = ("openspiel:oware", "random", "--option", "num_seeds_per_house=2", "--games", 4)
    assert command("evaluate", *match, "--record", "games.txt")[0] == 0
    assert command("replay", "games.txt", "--check")[1].startswith("4 of 4 games valid")
    for source, out in [(["games.txt"], "read.npz"), (match, "played.npz")]:
        assert command("dataset", *source, "--out", out)[0] == 0
    with np.load("read.npz") as data:
        assert json.loads(data["metadata"].item())["options"] == {"num_seeds_per_house": 2}
        record, rows = ludotheque.read_records("games.txt")[0], np.flatnonzero(data["episode"] == 0)
        native = pyspiel.load_game("oware(num_seeds_per_house=2)").new_initial_state()
        for move in record.moves[: record.opening]:
            native.apply_action(native.string_to_action(move))
        for seen, action in zip(data["observation"][rows], data["action"][rows], strict=True):
            assert (seen == row_of(native, native.current_player())).all()
            native.apply_action(action)
        assert data["final_return"][0].tolist() == native.returns()


def test_a_gymnasium_game_replays_from_its_record_with_its_typed_options(command):
    options = ("--option", "is_slippery=true", "desc=[SFH, FFG]")
    assert (
        command("evaluate", "FrozenLake-v1", "random", *options, "--games", 5, "--record", "a.txt")[
            0
        ]
        == 0
    )
    for record in ludotheque.read_records("a.txt"):
        assert record.game.changed_options() == {"is_slippery": True, "desc": ["SFH", "FFG"]}
        assert [*record.positions()][-1][0].is_over
    odd = ludotheque.game(lambda note: gymnasium.make("FrozenLake-v1"), note=object())
    with pytest.raises(InputError, match="a record cannot hold the option value"):
        ludotheque.evaluate(odd, [lambda *_: pytest.fail("a game began")], record="b.txt")


@pytest.mark.parametrize("words", ["replay a.txt --check", "dataset a.txt --out a.npz"])
def test_a_record_imports_its_module_only_with_trust(command, words, monkeypatch, tmp_path):
    module = f"lake_for_{words.split()[0]}"
    Path(f"{module}.py").write_text(
        "import gymnasium\ndef make():\n    return gymnasium.make('FrozenLake-v1')"
    )
    monkeypatch.syspath_prepend(tmp_path)
    ludotheque.evaluate(f"{module}:make", ["random"], 2, record="a.txt")
    del sys.modules[module], registry._hosted[f"{module}:make"]  # as in a new process
    status, _, errors = command(*words.split())
    assert (status > 0, "pass --trust" in errors, module in sys.modules) == (True, True, False)
    assert command(*words.split(), "--trust")[0] == 0


def test_bots_play_in_openspiels_own_game():
    spiel = ludotheque.openspiel("openspiel:tic_tac_toe")
    assert type(spiel) is type(pyspiel.load_game("tic_tac_toe"))
    searcher = pyspiel.MCTSBot(
        spiel, pyspiel.RandomRolloutEvaluator(1, 0), 2, 300, 10, True, 0, False
    )
    uniform = [pyspiel.make_uniform_random_bot(seat, 0) for seat in (0, 1)]
    report = ludotheque.evaluate(spiel, [searcher, uniform], 20, opening_moves=0)
    assert (report.agents[0].name, report.agents[0].losses) == ("MCTSBot", 0)
    assert report.agents[0].wins > 14
    for tied in (uniform[0], UniformRandomBot(0, np.random.RandomState(0))):
        with pytest.raises(InputError, match="made for seat 0, and cannot play seat 1"):
            ludotheque.evaluate(spiel, [tied, "random"], 2)
    with pytest.raises(InputError, match=r"spiel\.agent\(bot\)"):
        ludotheque.agent(searcher, "dames")


def test_a_policy_has_the_exploitability_that_openspiel_finds():
    spiel = pyspiel.load_game("kuhn_poker")
    table = policy.TabularPolicy(spiel)
    table.action_probability_array[:] = np.random.default_rng(0).dirichlet([1, 1], 12)
    expected = exploitability.exploitability(spiel, table)
    assert ludotheque.exploit(spiel, table).exploitability == pytest.approx(expected)


def test_a_bot_never_sees_the_other_players_card():
    class Peeker(pyspiel.Bot):
        def step(self, state):
            cards.add(tuple(state.history()[:2]))
            return 0

    cards, game = set(), ludotheque.game("openspiel:kuhn_poker")
    agent = ludotheque.agent(Peeker(), game)
    for _ in range(20):
        agent.act(game.parse("2 0"))
    assert cards == {(2, 0), (2, 1)}
    with pytest.raises(InputError, match="would show its hidden information"):
        ludotheque.agent(Peeker(), "openspiel:phantom_ttt")


@pytest.mark.parametrize("name", ["matrix_rps", "phantom_ttt"])
def test_a_policy_plays_simultaneous_moves_and_games_that_cannot_resample(name):
    spiel = pyspiel.load_game(name)
    players = [policy.FirstActionPolicy(spiel), pyspiel.UniformPolicy()]
    report = ludotheque.evaluate(spiel, players, 20, keep=20)
    for record in report.records:
        seat = record.agents.index("FirstActionPolicy")
        assert all(action == mask.argmax() for _, mask, action in record.examples(seat))
    assert report.distinct_games > 2


def test_a_pettingzoo_board_game_is_an_openspiel_game_too():
    pyspiel.random_sim_test(ludotheque.openspiel("classic/tictactoe_v3"), 2, False, False)
    with pytest.raises(InputError, match="perfect_information"):
        ludotheque.openspiel("FrozenLake-v1")
