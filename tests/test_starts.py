"""Training games that begin from a file, or from the games that an attack on the run has won."""

import json
from types import SimpleNamespace

import numpy as np
import pytest

import ludotheque
from ludotheque import InputError
from ludotheque.core import arrays
from ludotheque.core.record import finish_move
from ludotheque.records.files import RecordFile
from ludotheque_training import load_config, train
from ludotheque_training.ppo.league import League
from ludotheque_training.run.learner import Curriculum, make_learner
from tests.small_runs import metrics

ENDINGS = ["B:WK6,19,K23,24:B8,12,K14,K17", "W:W18,20,21:B2,3,4", "B:W27,28,30:B1,2,7,11"]
LEARNERS = {
    "ppo": {"num_envs": 64, "ppo": {"n_steps": 8, "batch_size": 64}},
    "alphazero": {"alphazero": {"games": 64, "horizon": 8, "nodes": 4, "trunk": 32}},
}


@pytest.fixture
def with_starts(tmp_path):
    def load(*starts, algorithm="ppo", game="dames"):
        content = {"game": game, "algorithm": algorithm, "starts": starts, **LEARNERS[algorithm]}
        evaluation = {"against": "random", "times": 1, "games": 4, "final_games": 4}
        content |= {"total_steps": 2048, "threads": 1, "evaluation": evaluation}
        (tmp_path / "config.yaml").write_text(json.dumps(content))
        return load_config(tmp_path / "config.yaml")

    return load


def texts(game, states):
    return {arrays.state_at(game, states, row).text() for row in range(len(states))}


def positions_in(config, index=0):
    game, templates = ludotheque.game(config.game), Curriculum(config).templates[index]
    return {ludotheque.State.started(game, each[None], 0).text() for each in templates}


@pytest.mark.parametrize("algorithm", LEARNERS)
def test_both_learners_begin_from_every_position_of_a_file_beside_the_config(
    with_starts, tmp_path, algorithm
):
    typed = "\r\n".join(["# endings", *(f"{each}  # to win" for each in ENDINGS), ""])
    (tmp_path / "endings.txt").write_text(typed, encoding="utf-16")
    config, game = (
        with_starts({"file": "endings.txt"}, algorithm=algorithm),
        ludotheque.game("dames"),
    )
    if algorithm == "ppo":
        league = League(config)
        league.games.rngs[:] = np.arange(64)
        league.start_games(league.games.rows, game.template)
        states = league.games.states
    else:
        learner = make_learner(config, tmp_path)
        learner.begin(0, 0)
        work, (games,) = learner._round(0.0), learner._games
        work._advance(games, np.full(64, -1))
        states = games.live.states
        learner.close()
    assert texts(game, states) == {game.parse(each).text() for each in ENDINGS}


def test_a_finished_game_gives_all_its_positions_and_a_line_of_moves_its_last(
    with_starts, tmp_path
):
    game, path = ludotheque.game("dames"), tmp_path / "games.txt"
    state, seen, moves = game.initial_state(0), set(), []
    while not state.is_over:
        seen.add(state.text())
        moves.append(state.legal_moves()[0])
        state.play(moves[-1])
    result = "draw" if state.winner is None else f"player_{state.winner} wins"
    RecordFile(path, game).save([ludotheque.Record(game, 0, ("a", "b"), tuple(moves), result)])
    assert positions_in(with_starts({"file": str(path)})) == seen

    path.write_text(f"1. {moves[0]} {moves[1]}\n")
    state = game.initial_state(0)
    for move in moves[:2]:
        state.play(move)
    assert positions_in(with_starts({"file": str(path)})) == {state.text()}


@pytest.mark.parametrize(
    ("text", "message"),
    [(None, "lost.txt"), ("# none\n", "holds no position"), (f"{ENDINGS[0]}\nB:W99\n", "line 2")],
)
def test_a_bad_file_is_refused_before_the_run_is_written(with_starts, tmp_path, text, message):
    if text:
        (tmp_path / "lost.txt").write_text(text)
    with pytest.raises(InputError, match=rf"starts\.1\.file: .*{message}"):
        train(with_starts({}, {"file": "lost.txt"}), tmp_path / "run", progress=False)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("game", "start", "message"),
    [
        ("dames", {"file": "lost.txt", "attack": {}}, "only one of options, file and attack"),
        ("dames", {"attack": {"querys": 3}}, "starts.0.attack.queries"),
        ("mouse_race", {"attack": {}}, "without chance or hidden information"),
        ("solitaire", {"attack": {}}, "for two or more"),
    ],
)
def test_a_start_that_cannot_work_is_refused(with_starts, game, start, message):
    with pytest.raises(InputError, match=message):
        with_starts(start, game=game)


def test_an_attack_gives_positions_of_games_that_the_policy_loses(with_starts):
    config = with_starts({"attack": {"times": 2, "games": 2, "queries": 100}})
    game, curriculum = ludotheque.game("dames"), Curriculum(config)
    victim = ludotheque.agent("baseline", game)
    assert curriculum.refresh(0.0, lambda: victim.policy)["starts/0/beaten"] > 0
    first = curriculum.templates[0]
    states = [ludotheque.State.started(game, each[None], 0) for each in first]
    known = {state.text() for state in states}
    replies = [finish_move(state, victim.act)[1].text() for state in states]
    assert sum(each in known for each in replies) >= len(states) // 2 - 4 > 10  # its own moves
    assert curriculum.refresh(0.4, lambda: victim.policy) == {}
    assert curriculum.refresh(0.5, lambda: victim.policy)
    assert curriculum.templates[0].tobytes() != first.tobytes()


@pytest.mark.parametrize("search", [20, "20:gumbel"])
def test_an_attacked_policy_defends_itself_with_the_search_given(with_starts, monkeypatch, search):
    victims = []

    def attack_by_search(victim, *_, **__):
        victims.append(victim)
        return SimpleNamespace(match=SimpleNamespace(records=[], beaten=0, games=1))

    monkeypatch.setattr("ludotheque_training.run.learner.attack_by_search", attack_by_search)
    game = ludotheque.game("dames")
    curriculum = Curriculum(with_starts({"attack": {"search": search}}))
    curriculum.refresh(0.0, lambda: ludotheque.agent("baseline", game).policy)
    assert victims[0].analyse(game.initial_state(0)).nodes == 20


@pytest.mark.parametrize("algorithm", LEARNERS)
def test_a_run_attacks_itself_while_that_start_has_a_weight(with_starts, tmp_path, algorithm):
    attack = {"attack": {"times": 2, "games": 2, "queries": 20}, "weight": [0, 1]}
    train(with_starts({}, attack, algorithm=algorithm), tmp_path / "run", progress=False)
    rows = metrics(tmp_path / "run")
    assert [bool(row["starts/1/beaten"]) for row in rows] == [False, True, True, False]
