"""`analyse`: its verdicts, its ranking, and the command."""

import json
from dataclasses import replace
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import ludotheque
from ludotheque.agents.analysis import Analysis
from ludotheque.records.files import RecordFile
from ludotheque.review.moves import was_lost_by_opening, without_repeats
from tests.reviewed_games import HOSTILE, SMALL_JUDGE, play_on, random_record, record_of, texts

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(name, *records):
    RecordFile(name, records[0].game).save(records)
    return name


def after(state, move):
    state = state.clone()
    state.play(move)
    return state


def planted(game, agent, earliest, is_mistake, afterwards):
    """A game of good play but for the first mistake that offers itself, and that move's number."""
    state, agent = game.initial_state(0), ludotheque.agent(agent, game)
    moves = play_on(state, agent, earliest)
    while not (mistakes := [move for move in state.legal_moves() if is_mistake(state, move)]):
        assert not state.is_over
        moves += play_on(state, agent, 1)
    rest = play_on(after(state, mistakes[0]), agent, afterwards)
    return record_of(game, [*moves, mistakes[0], *rest]), len(moves) + 1


@cache
def cats_slip():
    def throws_the_win(state, move):
        return state.current_player == 1 and ludotheque.solve(after(state, move)).result == "win"

    return planted(ludotheque.game("cat_and_mouse"), "perfect", 8, throws_the_win, 100)


def men_ahead(state):
    """For the player to act, once every capture has been played out as well as it can be."""
    captures = [move for move in state.legal_moves() if "x" in move]
    if captures:
        return max(-men_ahead(after(state, move)) for move in captures)
    side, *lists = state.text().split(":")
    return sum(len(each.split(",")) * (1 if each[0] == side else -1) for each in lists)


def test_a_mistake_planted_in_cat_and_mouse_comes_first(command):
    record, number = cats_slip()
    status, out, _ = command("analyse", saved("games.txt", record), "--json")
    (worst,) = json.loads(out)["worst"]
    assert (status, worst["number"], worst["move"]) == (0, number, record.moves[number - 1])
    assert (worst["verdict"], worst["loss"], worst["exact"]) == ("blunder", 2, True)
    state = record.game.parse(worst["position"])
    for move in worst["line"]:
        state.play(move)
    assert state.winner == 1


def test_a_mistake_planted_in_a_dames_middle_game_comes_first(command):
    def drops_two_men(state, move):
        leads = {each: -men_ahead(after(state, each)) for each in state.legal_moves()}
        return leads[move] <= -2 and max(leads.values()) == 0

    game = ludotheque.game("dames", rules="american")
    record, number = planted(game, "alphabeta:6", 14, drops_two_men, 12)
    worst = json.loads(command("analyse", saved("games.pdn", record), "--json")[1])["worst"][0]
    assert worst["position"].count(",") >= 12
    assert (worst["number"], worst["verdict"], worst["exact"]) == (number, "blunder", False)
    assert men_ahead(after(game.parse(worst["position"]), worst["best"])) <= 0


def test_the_terminal_lists_every_move_and_ranks_the_worst(command):
    record, number = cats_slip()
    out = command("analyse", saved("games.txt", record), "--agent", "baseline")[1]
    moves, ranking = out.split("The worst of")
    assert all(f" {move} " in moves for move in record.moves)
    wanted = ["1", str(number), "p1", record.moves[number - 1], "blunder", "2.00", "exact"]
    assert ranking.splitlines()[3].split()[:7] == wanted


def test_the_weights_of_a_move_are_the_product_of_its_actions():
    game = ludotheque.game("chinese_checkers")
    policy, record = ludotheque.agent("baseline", game), random_record(game, 3)
    move = ludotheque.analyse(record, policy, SMALL_JUDGE).games[0].moves[2]
    for text, share in move.weights.items():
        state, wanted = move.state.clone(), 1
        for action in state.find_move(text)[1]:
            wanted *= policy.probabilities(state.observe(), state.action_mask())[action]
            state.apply(action)
        assert share == pytest.approx(wanted, rel=1e-3)
    assert sum(move.weights.values()) > 0.9


def test_a_random_opening_is_not_blamed():
    record, number = cats_slip()
    review = ludotheque.analyse(replace(record, opening=number))
    assert (review.worst, review.games[0].moves[number - 1].verdict) == ([], "opening")


@pytest.mark.parametrize("player", [1, "1", "p1"])
def test_one_player_is_chosen_by_seat_or_by_name(player):
    (game,) = ludotheque.analyse(cats_slip()[0], player=player).games
    assert ({move.player for move in game.moves}, game.seat) == ({1}, 1)


def test_a_solitaire_move_that_loses_the_solution_is_a_blunder():
    # Three pegs, on b4, c4 and e4: b4-d4 and then d4-f4 leaves one, and c4-a4 leaves two apart.
    game = ludotheque.game("solitaire", position="." * 13 + ".oo.o.." + "." * 13)
    (worst,) = ludotheque.analyse(record_of(game, ["c4-a4"])).worst
    assert (worst.best, worst.loss, worst.exact) == ("b4-d4", 1, True)


def test_no_move_is_best_in_a_solitaire_that_is_already_lost():
    game = ludotheque.game("solitaire", position="." * 13 + ".oo..oo" + "." * 12 + "o")
    (reviewed,) = ludotheque.analyse(random_record(game)).games
    assert {move.verdict for move in reviewed.moves} == {"lost"}


class Fickle(ludotheque.Agent):
    """A judge who favours its first action by 0.9, and loses hope after `turn` moves."""

    def __init__(self, game, record, turn):
        super().__init__(game)
        self.early = [state.text() for state, _ in record.positions()][:turn]

    def act(self, state):
        return state.legal_actions()[0]

    def analyse(self, state):
        value, mask = 1.0 if state.text() in self.early else 0.2, state.action_mask()
        values = np.where(np.arange(len(mask)) == self.act(state), value, value - 0.9)
        return Analysis(self.act(state), value, mask / mask.sum(), [], 1, state, values)


def test_verdicts_agree_with_the_values_shown():
    record = random_record(ludotheque.game("chinese_checkers", players=3), 18)
    judge = Fickle(record.game, record, 9)
    moves = ludotheque.analyse(record, judge=judge, player=0).games[0].moves
    falls = [move.value - later.value for move, later in pairwise(moves)]
    assert [move.loss for move in moves[:-1]] == pytest.approx(falls, abs=0.05)
    assert [move.verdict for move in moves[:-1]].count("blunder") == 1  # the value falls once


def test_the_shuffles_of_a_drawn_game_are_ranked_once_for_each_player():
    position = "B:WK29,K30,K31:BK2,K3,K4"
    game = ludotheque.game("dames", rules="american", position=position, draw_after=6)
    record = record_of(game, ["2-7", "31-27", "3-8", "30-26", "7-11", "29-25"])
    moves = ludotheque.analyse(record, judge=SMALL_JUDGE).games[0].moves
    assert (record.result, [move.number for move in without_repeats(moves)]) == ("draw", [1, 2])


def test_a_game_is_lost_by_its_opening_only_if_the_mistake_lies_in_it():
    record, number = cats_slip()
    judge = ludotheque.agent(SMALL_JUDGE, record.game)
    openings = (replace(record, opening=moves) for moves in (0, number - 1, number))
    assert [was_lost_by_opening(each, 1, judge) for each in openings] == [False, False, True]


def test_a_hosted_game_is_reviewed_and_one_that_may_not_be_copied_is_refused():
    game = ludotheque.game("openspiel:tic_tac_toe")
    record = record_of(game, ["x(0,0)", "o(1,1)", "x(0,1)", "o(2,2)", "x(0,2)"])
    worst = ludotheque.analyse(record).worst[0]
    assert (worst.number, worst.verdict, worst.best) == (4, "blunder", "o(0,2)")
    with pytest.raises(ludotheque.InputError, match="perfect_information"):
        ludotheque.analyse(random_record(ludotheque.game("classic/rps_v2"), 2))


def test_a_users_game_without_a_drawing_or_a_solver(matchsticks):
    # Whoever leaves a multiple of four wins: so the third move, from 7 to 6, loses.
    review = ludotheque.analyse(record_of(matchsticks, ["take 2", "take 1", "take 1", "take 2"]))
    assert [(move.number, move.best) for move in review.worst if move.loss > 1] == [(3, "take 3")]


def test_a_verdict_in_the_race_does_not_depend_on_what_the_mover_cannot_know():
    game = ludotheque.game("mouse_race", players=2)
    states = [state for state, _ in random_record(game, 100).positions()]
    state = next(state for state in states if len(state.legal_moves()) > 2)
    found = []
    for seed in (1, 2):
        twin = state.resample_hidden(state.current_player, seed).text()
        start = ludotheque.game("mouse_race", players=2, position=twin)
        records = [record_of(start, [move], seed) for move in state.legal_moves()]
        games = ludotheque.analyse(records, judge=SMALL_JUDGE).games
        found.append([(it.moves[0].value, it.moves[0].loss, it.moves[0].best) for it in games])
    assert found[0] == found[1]
    assert any(loss for _, loss, _ in found[0])


class Pusher(ludotheque.Agent):
    """A judge with no line and no values for actions, who always likes its first action."""

    value = 0.25

    def act(self, state):
        return state.legal_actions()[0]

    def analyse(self, state):
        weights = state.action_mask() / state.action_mask().sum()
        return Analysis(self.act(state), self.value, weights, [], 1, state)


@pytest.mark.parametrize(("name", "players"), [("chinese_checkers", 3), ("mouse_race", 2)])
def test_a_users_own_judge_needs_only_an_action_and_a_value(name, players):
    record = random_record(ludotheque.game(name, players=players), 4)
    for move in ludotheque.analyse(record, judge=Pusher).games[0].moves:
        assert (move.best, move.value) == (move.state.legal_moves()[0], 0.25)


def test_an_analysis_that_is_not_finite_is_refused(monkeypatch):
    monkeypatch.setattr(Pusher, "value", np.nan)
    with pytest.raises(ludotheque.InputError, match="finite value"):
        ludotheque.analyse(random_record(ludotheque.game("dames")), judge=Pusher)


def test_the_small_star_is_not_solved_unasked():
    game = ludotheque.game("chinese_checkers", pegs=3)
    start = game.initial_state(0)
    was_solved = ludotheque.solve(start, quick=True)
    (reviewed,) = ludotheque.analyse(random_record(game, 2)).games
    assert reviewed.judge.startswith("heuristic@")
    assert ludotheque.solve(start, quick=True) == was_solved


def test_names_stay_plain_text_in_a_notebook():
    review = ludotheque.analyse(replace(cats_slip()[0], agents=("a", HOSTILE)))
    assert HOSTILE in texts(review._repr_html_(), "td")
    assert texts(review.worst[0]._repr_svg_(), "title")[0].startswith(f"{HOSTILE} played")


def test_an_invalid_game_is_reported_and_the_others_are_analysed(command):
    record = cats_slip()[0]
    path = Path(saved("games.txt", record, record))
    path.write_text(path.read_text().replace(record.moves[0], "1-32", 1))
    status, out, err = command("analyse", path, "--json")
    assert (status, [game["number"] for game in json.loads(out)["games"]]) == (1, [2])
    assert "game 1" in err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--agent", "random"], "no analysis"),
        (["--judge", "random"], "no analysis"),
        (["--player", "2"], "choose from: 0, 1, p0, p1"),
        (["--game", "2"], "--game"),
        (["--top", "0"], "--top"),
        (["--html", "games.txt"], "already exists"),
        (["--html", "nowhere/page.html"], "no folder"),
        (["--html-games", "3"], "needs --html"),
    ],
)
def test_bad_arguments_are_refused(command, arguments, cause):
    status, _, err = command("analyse", saved("games.txt", cats_slip()[0]), *arguments)
    assert (status, cause in err) == (2, True), err
