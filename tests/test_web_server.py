"""`play --web`: what its server answers, what it refuses, and what it keeps."""

import base64
import http.client
import re
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import pytest

import ludotheque
from ludotheque.agents import policy as shipped
from ludotheque.play.web import sessions
from ludotheque.records import text_format
from ludotheque.records.files import resumed
from tests.reviewed_games import HOSTILE, random_record, record_of
from tests.web_server import Link, request, serving

pytestmark = pytest.mark.slow
server = pytest.importorskip("ludotheque.play.web.server")
PEOPLE = ["human", "human"]


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def lobby():
    with serving(agents=["heuristic"]) as (link, _):
        yield link


def played(link):
    return [move["words"] for move in link.call("view")["moves"]]


def upload(text):
    return {"file": base64.b64encode(text.encode()).decode(), "number": 1}


def test_a_link_needs_its_key_and_opens_only_its_own_seat(lobby):
    _, black, white = lobby.start("dames", PEOPLE)
    assert [request(link)[0] for link in (lobby, black, lobby.other("wrong"))] == [200, 200, 404]
    assert request(black + "games", {})[0] == request(lobby + "view", {})[0] == 404
    assert white.call("view")["choices"] is None
    assert "not your move" in white.refusal("move", seen=[0, 0], move="11-15")
    black.play("11-15")
    assert "take back" in white.refusal("undo")
    white.play("22-18")
    assert "not your move" in black.refusal("move", seen=[0, 0], move="15x22")  # an old position
    assert played(black) == ["11-15", "22-18"]
    lobby.call("remove", number=1)
    assert request(black)[0] == 404


def test_a_request_from_another_site_is_refused(lobby):
    own = lobby.split("/")[2]
    assert request(lobby, Host="other.test")[0] == 403
    for origin in ("http://other.test", "null", "http://127.0.0.1:1"):
        assert request(lobby + "games", {}, Origin=origin)[0] == 403
    assert request(lobby + "games", {}, Origin=f"http://{own}")[0] == 200
    assert request(lobby, Host="localhost:9")[0] == 200  # as through a tunnel


def test_the_names_that_a_server_answers_to():
    machine = socket.gethostname()
    assert server.is_own_host(f"{machine}.local:80", "0.0.0.0")
    assert server.is_own_host("[::1]:80", "::1")
    for header in ("", "[", "localhost.other.test", "127.0.0.1.other.test", f"{machine}.local"):
        assert not server.is_own_host(header, "127.0.0.1")


def test_requests_and_games_are_limited(lobby, monkeypatch):
    monkeypatch.setattr("ludotheque.play.web.server.MOST_BYTES", 1000)
    assert request(lobby + "open", {"file": "A" * 1000})[0] == 413
    assert request(lobby + "open", iter([b" " * 600] * 2))[0] == 413  # it declares no length
    monkeypatch.setattr(sessions, "MOST_GAMES", 1)
    lobby.start("dames", PEOPLE)
    assert "remove one" in lobby.refusal("start", game="dames", options={}, seating=PEOPLE)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"game": "tests.matchsticks:Matchsticks"}, "unknown game"),
        ({"seating": ["human", "tests.test_own_agents:Scripted"]}, "a seat takes one of"),
        ({"seating": ["human", "./policy.safetensors"]}, "a seat takes one of"),
        ({"seating": ["human", {}]}, "a seat takes one of"),
        ({"seating": ["human"]}, "has 2 seats"),
        ({"game": "mouse_race", "options": {"layout": "layout.yaml"}}, "only on the command line"),
        ({"options": {"rules": "frisian"}}, "unknown rules"),
        ({"options": {"self": 1}}, "unknown dames option"),
        ({"options": []}, "needs options"),
    ],
)
def test_a_browser_names_no_file_and_no_module(lobby, change, cause):
    body = {"game": "dames", "options": {}, "seating": PEOPLE} | change
    assert cause in lobby.refusal("start", **body)


def test_bad_requests_are_explained(lobby):
    seat, *_ = lobby.start("dames", PEOPLE)
    for body in ("", "[]", "{", "[" * 100_000):
        assert request(seat + "view", body) == (400, "the request must be a JSON object")
    for seen in ([0], [0, -1], ["a", 0], 3):
        assert "seen" in seat.refusal("view", seen=seen)
    assert "the legal moves are" in seat.refusal("move", seen=[0, 0], move="11-18")
    assert "has changed" in seat.refusal("thoughts", seen=[0, 9])
    assert "nothing that you may review" in seat.refusal("prepare-review")


def test_an_opened_record_names_no_file_and_loads_no_agent(lobby):
    race = text_format.write(random_record(ludotheque.game("mouse_race"), 0))
    naming = race.replace("options: {}", 'options: {"layout": "layout.yaml"}')
    assert "only on the command line" in lobby.refusal("open", **upload(naming))
    assert lobby.refusal("open", **upload("hello")).startswith("the file holds no game")
    names = ["tests.test_own_agents:Scripted", "heuristic"]
    record = record_of(ludotheque.game("dames"), ["11-15", "22-18"], names=names)
    (link,) = lobby.call("open", **upload(text_format.write(record)))["links"]
    assert link["seats"] == [0]
    assert lobby.other(link["key"]).call("save")["text"] == text_format.write(record)


def test_agents_move_one_at_a_time_and_undo_takes_back_the_reply(lobby):
    (seat,) = lobby.start("chinese_checkers", ["human", "heuristic", "heuristic"], players=3)
    seat.play("6-14")
    views = [seat.call("view", seen=[0, moves]) for moves in range(3)]
    assert [[move["player"] for move in view["moves"]] for view in views] == [[0], [1], [2]]
    assert seat.call("view", seen=[0, 0])["choices"] is None  # a browser that lags behind
    seat.call("undo")
    assert seat.call("view", seen=[0, 3])["stamp"] == [1, 0]


class Slow(ludotheque.Agent):
    is_asked, may_answer = threading.Event(), threading.Event()

    def act(self, state):
        self.is_asked.set()
        assert self.may_answer.wait(200)
        return state.legal_actions()[0]


def test_a_slow_agent_holds_up_no_other_game_and_no_reload():
    slow = f"{__name__}:Slow"
    with serving(agents=[slow]) as (lobby, _), ThreadPoolExecutor() as pool:
        (waiting,) = lobby.start("dames", [slow, "human"])
        reply = pool.submit(waiting.call, "view", seen=[0, 0])
        try:
            assert Slow.is_asked.wait(200)
            other, *_ = lobby.start("dames", PEOPLE)
            other.play("11-15")
            assert (played(other), played(waiting), reply.done()) == (["11-15"], [], False)
        finally:
            Slow.may_answer.set()
        assert reply.result()["stamp"] == [0, 1]


class Faulty(ludotheque.Agent):
    def act(self, state):
        return "sideways"


def test_neither_an_agents_fault_nor_a_saved_game_tells_the_houses_of_a_race(caplog):
    faulty = f"{__name__}:Faulty"
    with serving(agents=[faulty]) as (lobby, _):
        (seat,) = lobby.start("mouse_race", [faulty, "human"], players=2)
        assert "houses=" not in seat.refusal("view", seen=[0, 0])
        assert "houses=" in caplog.text
        assert seat.call("thoughts", seen=[0, 0]) == {}
        assert request(seat + "hint", {"seen": [0, 0]})[0] == 400
        assert list(seat.call("save")) == ["message"]
    assert len(ludotheque.read_records("mouse_race-1.txt")) == 1


def test_looking_at_a_levels_thoughts_does_not_change_its_play():
    games = []
    with serving(seed=1) as (lobby, _):
        for is_curious in (False, True):
            (seat,) = lobby.start("cat_and_mouse", ["easy", "easy"])
            for moves in range(8):
                assert not is_curious or seat.call("thoughts", seen=[0, moves])["weights"]
                seat.call("view", seen=[0, moves])
            games.append(played(seat))
    assert games[0] == games[1]


def test_playing_on_from_a_race_deals_its_cards_afresh():
    with serving(seed=5) as (lobby, hall):
        red, _ = lobby.start("mouse_race", PEOPLE, players=2)
        red.play("forward")
        red.call("prepare-review")
        red.call("play-on", moves=0)
        new, old = (room.session for room in hall.rooms())
    assert (new.people, new.state.render(0)) == ([0], old.position(0).render(0))
    assert new.state.text() != old.position(0).text()


def test_a_users_game_appears_with_its_docstring_as_its_rules(matchsticks, lobby, monkeypatch):
    monkeypatch.setattr(type(matchsticks), "__doc__", f"Take **one**. {HOSTILE}")
    assert '"matchsticks"' in request(lobby)[1]
    rules = lobby.call("preview", game="matchsticks", options={})["rulesPage"]
    assert ("<strong>one</strong>" in rules, "<script>" in rules) == (True, False)
    assert "huffing" in lobby.call("preview", game="dames", options={})["rulesPage"]


@contextmanager
def command_line(*arguments):
    command = [sys.executable, "-m", "ludotheque", "play", "--web", "--no-browser", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            yield Link(process.stdout.readline().split()[-1]), process
        finally:
            process.kill()


def begin_upload(lobby):
    """A connection whose request has not sent all of its body."""
    address = urlsplit(lobby)
    connection = http.client.HTTPConnection(address.netloc)
    connection.request("POST", f"{address.path}open", "{", {"Content-Length": "100"})
    return connection


@pytest.mark.skipif(sys.platform == "win32", reason="it sends signals")
@pytest.mark.usefixtures("signals_are_heard")
def test_a_killed_server_restarts_by_the_same_command_and_stops_quietly(command):
    arguments = ("dames", "heuristic", "--record", "games.txt")
    with command_line(*arguments) as (lobby, _):
        (first,) = lobby.start("dames", ["human", "heuristic"])
        first.play("11-15")
        first.call("view", seen=[0, 1])
        lobby.start("solitaire", ["human"])[0].play("d2-d4")
        moves = played(first)
    with command_line(*arguments) as (lobby, process):
        second, first = (lobby.other(room["links"][0]["key"]) for room in lobby.call("games"))
        assert (played(first), played(second)) == (moves, ["d2-d4"])
        second.play("f3-d3")
        status, _, err = command("play", "--web", "--no-browser", *arguments)
        assert (status, "another program is recording" in err) == (2, True)
        begin_upload(lobby).close()
        with closing(begin_upload(lobby)):
            second.call("view")
            process.send_signal(signal.SIGHUP)
            errors = process.communicate(timeout=15)[1].splitlines()
        assert [line for line in errors if not re.search("compiling|Reopened 2 of", line)] == []
        assert process.returncode == 0
    records = ludotheque.read_records("games.txt")
    assert [list(record.moves) for record in records] == [moves, ["d2-d4", "f3-d3"]]
    assert records[0].agents == ("human", "heuristic")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["dames", "randm"], "unknown agent"),
        (["--option", "rules=czech"], "need a GAME"),
        (["--port", "70000"], "--port"),
        (["--record", "games.pdn"], "cannot hold every game"),
        (["--record", "."], "already exists"),
    ],
)
def test_bad_arguments(command, arguments, cause):
    status, _, err = command("play", "--web", "--no-browser", *arguments)
    assert (status, cause in err) == (2, True), err


def test_a_port_that_is_taken_is_named(command, lobby):
    port = lobby.split("/")[2].split(":")[1]
    status, _, err = command("play", "--web", "--no-browser", "--port", port)
    assert (status, f"port {port}" in err) == (2, True)


def test_no_request_waits_for_another_persons_move(lobby):
    _, black, _ = lobby.start("dames", PEOPLE)
    connection = http.client.HTTPConnection(urlsplit(black).netloc, timeout=10)
    connection.request("POST", f"{urlsplit(black).path}view", '{"seen": [0, 0]}')
    with closing(connection):
        assert connection.getresponse().read() == b"{}"


@contextmanager
def restarted(*agents):
    with resumed("games.txt") as file, serving(agents, file) as (lobby, _):
        rooms = {room["number"]: room["links"][0]["key"] for room in lobby.call("games")}
        yield lobby, {number: lobby.other(key) for number, key in rooms.items()}


def test_a_restart_seats_the_agents_again_and_keeps_comments_and_tags():
    dames = ludotheque.game("dames")
    records = [
        record_of(dames, ["11-15"], names=["human", name], tags={"Event": "mine"})
        for name in ("baseline", "runs/mine")
    ]
    Path("games.txt").write_text("".join(f"# note\n{text_format.write(it)}" for it in records))
    with restarted() as (_, links):
        assert ludotheque.read_records("games.txt") == records
        views = [links[number].call("view", seen=[0, 1]) for number in (1, 2)]
    assert [view["stamp"] for view in views] == [[0, 2], [0, 2]]
    assert views[0]["warnings"] == []
    assert "medium plays in place of runs/mine" in views[1]["warnings"][0]
    first, second = ludotheque.read_records("games.txt")
    assert (first.agents, first.tags) == (("human", "baseline"), {"Event": "mine"})
    assert second.agents[1].startswith("medium")
    assert second.tags == {"Event": "mine", "player_1 up to move 1": "runs/mine"}
    assert Path("games.txt").read_text().count("# note") == 2


def test_a_removed_game_stays_away_and_finished_ones_push_no_unfinished_one_out(monkeypatch):
    monkeypatch.setattr(sessions, "MOST_GAMES", 4)
    begun = record_of(ludotheque.game("dames"), ["11-15"], names=PEOPLE)
    ended = replace(begun, result="draw", declared=True)
    Path("games.txt").write_text("".join(map(text_format.write, [begun, ended, ended, begun])))
    with restarted() as (lobby, links):
        assert set(links) == {1, 4}
        lobby.call("remove", number=4)
    with restarted() as (_, links):
        assert set(links) == {1, 3}
    assert len(ludotheque.read_records("games.txt")) == 4


def test_the_lobby_offers_an_agent_only_for_a_game_that_it_can_play():
    policy = str(shipped.BASELINES_FOLDER / "dames.safetensors")
    with serving([policy]) as (lobby, _):
        offers = [lobby.call("preview", game=it, options={}) for it in ("dames", "mouse_race")]
        assert [policy in offer["choices"] for offer in offers] == [True, False]
        rules = lobby.call("preview", game="chinese_checkers", options={})["rulesPage"]
        assert "train" not in rules.lower()


def test_an_onlooker_of_a_race_is_offered_a_review_once_it_can_have_one(lobby):
    (onlooker,) = lobby.start("mouse_race", ["heuristic"] * 2, players=2, max_turns=1)
    view = onlooker.call("view", seen=[0, 0])
    assert not view["mayReview"]
    while not view["result"]:
        view = onlooker.call("view", seen=view["stamp"])
    assert (view["mayReview"], onlooker.call("prepare-review")) == (True, {})
