"""Playing and reviewing the games of other libraries, and what their hidden moves give away."""

import io
import json
import re
import sys

import pytest

import ludotheque
from tests.browser import chromium, require_browser
from tests.web_server import request, serving

pytestmark = pytest.mark.slow
pytest.importorskip("pyspiel")
pytest.importorskip("ludotheque.play.web.server")
PEOPLE = ["human", "human"]


@pytest.fixture
def play(command, monkeypatch, tmp_path):
    def run(*arguments, typed):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "stdin", io.StringIO("".join(f"{line}\n" for line in typed)))
        status, out, err = command("play", *arguments)
        assert status == 0, err
        return out

    return run


def received(game, moves, seat=1):
    """All that a seat's browser is sent while it follows these moves."""
    with serving(game=game, seed=1) as (lobby, hall):
        links = lobby.start(game.name, PEOPLE)
        session, link = hall.rooms()[0].session, links[seat]
        answers = [request(link)[1], link.call("view")]
        for move in moves:
            links[session.state.current_player].play(move)
            while answer := link.call("view", seen=answers[-1]["stamp"]):
                answers.append(answer)
        return [*answers, link.call("view"), request(link + "prepare-review", {})]


def test_a_throw_is_hidden_from_the_other_browser_until_the_end():
    game = ludotheque.game("openspiel:matrix_rps")
    assert received(game, ["Rock"]) == received(game, ["Paper"])
    assert received(game, ["Rock"], seat=0) != received(game, ["Paper"], seat=0)
    end = received(game, ["Rock", "Paper"])[-3]
    assert [move["words"] for move in end["moves"]] == ["Rock", "Paper"]


def test_the_number_of_a_players_hidden_moves_in_a_row_is_hidden_too():
    game = ludotheque.game("openspiel:phantom_ttt")
    corner, edge = game.initial_state(0).legal_moves()[:2]
    blocked, free = (move.replace("x", "o") for move in (corner, edge))
    assert received(game, [corner, free], 0) == received(game, [corner, blocked, free], 0)


def test_a_bet_is_public():
    view = received(ludotheque.game("openspiel:kuhn_poker"), ["Bet"])[-2]
    assert [move["words"] for move in view["moves"]] == ["Bet"]


def test_a_terminal_hides_a_throw_until_the_end(play):
    out = play("openspiel:matrix_rps", "random", "--seat", 1, "--seed", 1, typed=["rock"])
    before, after = out.split("player_1> ")
    assert "player_0: a hidden move" in before
    assert not re.search("Rock|Paper|Scissors", before)
    assert re.search("player_0: (Rock|Paper|Scissors)", after)


def test_an_environment_is_played_saved_and_resumed_in_a_terminal(play):
    command = ("FrozenLake-v1", "--option", "is_slippery=false", "--record", "lake.txt")
    assert "FHFH" in play(*command, typed=["1", "1", "2", "hint"])
    assert "player_0 gets +1" in play(*command, typed=["2", "1", "2"])


def test_a_game_that_allows_no_search_has_a_page_without_verdicts(command, tmp_path):
    match = ("evaluate", "openspiel:phantom_ttt", "random", "random", "--games", 2)
    assert command(*match, "--html", tmp_path / "page.html")[0] == 0
    page = (tmp_path / "page.html").read_text("utf-8")
    games = json.loads(re.search('application/json">(.*?)</script>', page)[1])["games"]
    assert "no move is judged" in page
    assert {step["position"] for game in games for step in game["steps"]} == {""}


def test_a_browser_finds_one_move_among_many():
    require_browser()
    game = ludotheque.game("openspiel:hex")
    with serving(game=game, seed=1) as (lobby, hall), chromium() as browser:
        assert "command line" in lobby.refusal("preview", game=game.name, options={"board_size": 3})
        page = browser.new_page()
        page.goto(lobby.start(game.name, ["human", "easy"])[0])
        page.get_by_label("Find a move").fill("k11")
        page.get_by_role("button", name="k11").click()
        page.wait_for_function("() => view.stamp[1] === 2", timeout=240_000)
        assert hall.rooms()[0].session.history[0].move == "k11"
