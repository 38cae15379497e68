"""`ludotheque play` and `replay`, through the terminal and through the window."""

import io
import os
import re
import signal
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

import ludotheque
from ludotheque.agents import policy as shipped
from ludotheque.cli import main
from ludotheque.play.session import agent_at
from ludotheque.play.terminal import CLEAR
from ludotheque.render.frames import frame
from tests.reviewed_games import SOLUTION, play_on
from tests.support import random_states

SHIPPED = shipped.BASELINES_FOLDER
TWO_PEOPLE = ("human", "human")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    monkeypatch.delenv("NO_COLOR", raising=False)


@pytest.fixture
def play(monkeypatch, capsys):
    def run(*arguments, typed=(), status=0):
        monkeypatch.setattr(sys, "stdin", io.StringIO("".join(f"{line}\n" for line in typed)))
        assert main(["play", *arguments]) == status
        output = capsys.readouterr()
        return output.out + output.err

    return run


def saved(name="game.txt"):
    (record,) = ludotheque.read_records(name)
    return record


def houses_of(seed, players):
    text = ludotheque.game("mouse_race", players=players).initial_state(seed).text()
    return [int(house) for house in re.search(r"houses=(\S+)", text)[1].split(",")]


@pytest.mark.slow
def test_a_whole_game_in_a_real_terminal():
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "ludotheque", "play", "solitaire", "--record", "game.txt"]
    environment = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, env=environment) as process:
        os.close(theirs)
        os.write(ours, "\n".join(["d1-d9", *SOLUTION, ""]).encode())
        screen = b""
        while b"saved to" not in screen:
            screen += os.read(ours, 4096)
    os.close(ours)
    assert process.returncode == 0
    assert b"player_0 wins" in screen
    assert b"\x1b[" in screen  # in colour
    assert (saved().moves, saved().result) == (tuple(SOLUTION), "player_0 wins")


def test_a_whole_race_against_agents(play):
    every_move = ["back", "forward", "mouse 1", "mouse 2", "house 1", "square 35", "square 34"]
    output = play(
        "mouse_race", "--seed", "1", "random", "--record", "game.txt", typed=every_move * 300
    )
    assert saved().agents == ("human", "random", "random", "random")
    assert saved().result.endswith("wins")
    assert saved().result in output
    assert "\x1b" not in output


def test_mistakes_are_explained_and_asked_again(play):
    typed = ["11-18", "hnit", "\x1b[2J", " 11 – 15 ", "quit"]
    output = play("dames", *TWO_PEOPLE, "--record", "game.txt", typed=typed)
    assert "'11-18' is illegal here; the legal moves are" in output
    assert "Did you mean hint?" in output
    assert "\x1b" not in output
    assert (saved().moves, saved().result) == (("11-15",), "unfinished")


def test_moves_and_hint(play):
    output = play("cat_and_mouse", "perfect", typed=["moves", "hint", "help"])
    assert re.search(r"> (30-25, 30-26|30-26, 30-25)\n", output)
    assert re.search(r"perfect would play 30-2[56]\n", output)


def hinted(output):
    return [
        (move, float(value)) for move, value in re.findall(r"  (.+?) +([+-]\d\.\d\d)\n", output)
    ]


def test_a_hint_gives_exact_values_where_they_are_known(play):
    position = "position=....o....o......................."  # only d2-d4 reaches the centre
    output = play("solitaire", "random", "--option", position, "goal=centre", typed=["hint"])
    assert hinted(output) == [("d2-d4", 1), ("d3-d1", 0)]


@pytest.mark.slow
def test_a_hint_ranks_the_best_few_moves(play):
    # 10x19x26 takes two men, and 10x17 only one.
    position = "position=B:W14,15,23,29,32:B1,2,3,10"
    output = play("dames", "random", "--option", position, "rules=american", typed=["hint"])
    (best, value), (_, other) = hinted(output)
    assert (best, value > other + 0.1, value > 0) == ("10x19x26", True, True)
    values = [value for _, value in hinted(play("dames", "random", typed=["hint"]))]
    assert (len(values), values) == (3, sorted(values, reverse=True))


@pytest.mark.slow
def test_a_hint_in_the_race_tells_nothing_hidden(play):
    game = ludotheque.game("mouse_race", players=2)
    state = next(each for each in random_states(game, 0) if len(each.legal_moves()) > 1)
    player, hints = state.current_player, []
    for seed in ("1", "2"):
        position = f"position={state.resample_hidden(player, int(seed)).text()}"
        settings = ("--seed", seed, "--seat", str(player), "--option", "players=2", position)
        hints.append(hinted(play("mouse_race", "random", *settings, typed=["hint"])))
    assert len(hints[0]) > 1
    assert hints[0] == hints[1]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cat_and_mouse", "dames"])
def test_each_level_beats_the_one_before(name):
    game = ludotheque.game(name)
    agents = ["random", *(agent_at(level, game, 0) for level in ("easy", "medium", "hard"))]
    for weaker, stronger in pairwise(agents):
        assert ludotheque.evaluate(game, [stronger, weaker], 100).agents[0].interval[0] > 0.5


def test_a_level_plays_with_the_master_or_else_the_heuristic(play, matchsticks):
    assert "player_1: full (master@100000)" in play("cat_and_mouse", "--level", "FULL")
    assert "player_1: easy (heuristic@8 with slips)" in play("matchsticks", "--level", "easy")


def test_a_users_agent_knows_the_moves_and_answers_in_text(play):
    typed = ["9-13", "undo", "11-15", "15x22"]
    play("dames", "tests.test_own_agents:Scripted", "--record", "game.txt", typed=typed)
    assert saved().moves == ("11-15", "22-18", "15x22", "25x18")


def test_a_judge_under_other_rules_is_warned_of_and_a_master_of_both_is_not(play, command):
    warning = "was trained with win_rule=filled, but plays with win_rule=all"
    typed = ["6-14", "quit"]
    assert "warning" not in play(
        "chinese_checkers", "--level", "easy", "--record", "g.txt", typed=typed
    )
    status, out, err = command("analyse", "g.txt", "--judge", "baseline@8", "--json")
    assert (status, warning in err, warning in out) == (0, True, True)


def test_a_policy_under_other_rules_is_warned_of(play):
    policy = str(SHIPPED / "dames_american.safetensors")
    assert "warning" not in play("dames", policy)
    output = play("dames", policy, "--option", "rules=czech")
    assert "was trained with rules=american, but plays with rules=czech" in output


@pytest.mark.slow
@pytest.mark.parametrize("name", ["SIGHUP", "SIGTERM"])
@pytest.mark.usefixtures("signals_are_heard")
def test_a_recorded_game_outlives_a_signal(name):
    if not hasattr(signal, name):
        pytest.skip(f"this system has no {name}")
    command = [sys.executable, "-um", "ludotheque", "play", "dames", *TWO_PEOPLE]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "--record", "game.txt"], **pipes) as process:
        print("11-15\n22-18", file=process.stdin, flush=True)
        next(line for line in process.stdout if "player_1: 22-18" in line)
        process.send_signal(getattr(signal, name))
        assert process.wait() != 0
    assert saved().moves == ("11-15", "22-18")


def test_undo_takes_back_the_reply_too(play):
    typed = ["undo", "11-15", "undo", "9-13", "save game.txt"]
    output = play("dames", "random", typed=typed)
    assert "no move to take back" in output
    assert (saved().moves[0], len(saved().moves)) == ("9-13", 2)


def test_the_last_move_can_be_taken_back_and_the_end_saved(play):
    position = "position=" + "." * 14 + "oo" + "." * 17  # b4 and c4
    play("solitaire", "--option", position, typed=["c4-a4", "undo", "b4-d4", "save"])
    assert (saved("solitaire-1.txt").moves, saved("solitaire-1.txt").result) == (
        ("b4-d4",),
        "player_0 wins",
    )


def test_no_undo_in_the_race(play):
    assert "no undo in this game" in play("mouse_race", "random", typed=["undo"])


def test_saving_never_replaces_another_file(play, tmp_path):
    for name in ("mine.txt", "dames-1.txt"):
        (tmp_path / name).write_text("precious")
    typed = ["save mine.txt", "save nowhere/x.txt", "save", "11-15", "save"]
    output = play("dames", *TWO_PEOPLE, typed=typed)
    assert "mine.txt already exists" in output
    assert "there is no folder nowhere" in output
    assert saved("dames-2.txt").moves == ("11-15",)
    assert "holds no game" in play("dames", "--record", "mine.txt", status=2)
    assert {(tmp_path / name).read_text() for name in ("mine.txt", "dames-1.txt")} == {"precious"}


def test_an_interrupted_game_is_recorded(play, monkeypatch):
    def keys(prompt, typed=iter(["11-15"])):  # noqa: B008
        for line in typed:
            return line
        raise KeyboardInterrupt

    monkeypatch.setattr("builtins.input", keys)
    play("dames", *TWO_PEOPLE, "--record", "game.txt", status=130)
    assert saved().moves == ("11-15",)


def test_a_saved_game_goes_on(play):
    play("dames", *TWO_PEOPLE, "--option", "rules=czech", typed=["11-15", "save one.pdn"])
    play("dames", "--resume", "one.pdn", typed=["22-18", "15x22", "save game.txt"])
    assert saved().moves == ("11-15", "22-18", "15x22")
    assert saved().game.options["rules"] == "czech"
    assert "is a game of dames" in play("solitaire", "--resume", "one.pdn", status=2)


def test_the_same_command_goes_on_with_its_record_and_then_adds_a_game(play, matchsticks):
    command = ("matchsticks", *TWO_PEOPLE, "--record", "game.txt")
    play(*command, typed=["take 3"] * 3)
    Path("game.txt").write_text("# my game\n" + Path("game.txt").read_text())
    assert "Going on" in play(*command, typed=["take 1"])
    play(*command, typed=["take 2"])
    first, second = ludotheque.read_records("game.txt")
    assert (len(first.moves), first.result, second.moves) == (4, "player_1 wins", ("take 2",))
    assert Path("game.txt").read_text().startswith("# my game\n")


def test_a_resumed_game_gives_each_player_their_seat_again(play):
    play("dames", "--level", "easy", "--seat", "1", "--record", "game.txt")
    assert re.search("player_0: easy .*\nplayer_1: human", play("dames", "--resume", "game.txt"))
    assert "player_0: random\nplayer_1: human" in play("dames", "random", "--resume", "game.txt")


@pytest.mark.parametrize(
    ("name", "options", "move", "ending"),
    [
        ("dames", ["position=B:W29:B18,25,17"], "18-22", "player_1 has no move left."),
        ("dames", ["position=B:W15:B10"], "10x19", "player_1 has no piece left."),
        ("dames", ["allow_resign=true"], "resign", "player_0 resigned."),
        ("dames", ["position=B:WK29:BK4", "draw_after=1"], "4-8", "without a capture."),
        ("cat_and_mouse", ["position=C:M29:C1,2,3,21"], "21-25", "The mouse is shut in."),
        ("cat_and_mouse", ["position=M:M9:C5,7,8,12"], "9-6", "has got past the cats."),
        ("solitaire", ["position=" + "." * 14 + "oo.o" + "." * 15], "c4-a4", "lost\n2 pegs are"),
    ],
)
def test_an_ending_gives_its_reason(play, name, options, move, ending):
    people = ["human"] if name == "solitaire" else TWO_PEOPLE
    assert ending in play(name, *people, "--option", *options, typed=[move])


def test_the_houses_are_turned_over_after_a_race():
    game = ludotheque.game("mouse_race", players=2)
    state = game.initial_state(3)
    play_on(state, ludotheque.agent("heuristic", game))
    shown = [getattr(shape, "text", "") for shape in frame(state).shapes]
    houses = re.search(r"houses=(\d+),(\d+)", state.text()).groups()
    assert "The houses were: Red {}, Blue {}.".format(*houses) in shown
    assert [shown.count(house) for house in ("27", "30", "33", "36")] == [2] * 4  # square and card


@pytest.mark.slow
def test_kuhn_poker_explains_itself_and_shows_the_cards_only_at_a_showdown(play):
    hand = ("examples.kuhn_poker:KuhnPoker", *TWO_PEOPLE, "--option", "position=KJ:")
    called = play(*hand, typed=["", "rules", "bet", "", "moves", "call"])
    assert ("the higher one takes the pot" in called, "> fold, call\n" in called) == (True, True)
    assert re.search(r"(?s)holds K.*holds J.*gets \+2.*king beats", called.split(CLEAR)[-1])
    folded = play(*hand, typed=["", "bet", "", "pass"]).split(CLEAR)[-1]
    assert ("player_1 folded." in folded, "holds K" in folded) == (True, False)


def test_heuristic_stands_in_for_a_missing_baseline(play, monkeypatch, tmp_path):
    monkeypatch.setattr(shipped, "BASELINES_FOLDER", tmp_path)
    output = play("dames", "--seat", "1", "--record", "game.txt")
    assert "heuristic stands in" in output
    assert saved().agents == ("heuristic", "human")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["dames", "random", "random"], "has 2 seats"),
        (["dames", "human", "--seat", "1"], "either --seat or"),
        (["dames", "random", "--seat", "2"], "from 0 to 1"),
        (["dames", "--level", "hrad"], "did you mean 'hard'"),
        (["dames", "random", "--level", "easy"], "name no agent"),
        (["solitaire", "--level", "easy"], "has no opponent"),
        ([], "name a GAME"),
        (["dames", "--port", "8000"], "need --web"),
        (["dames", "perfect"], "no perfect move is known"),
        (["solitaire", "--record", "game.pdn"], "cannot hold solitaire"),
    ],
)
def test_bad_arguments(play, arguments, cause):
    assert cause in play(*arguments, status=2)


def test_people_at_one_terminal_see_only_their_own_house(play):
    typed = ["", "forward", "mouse 1", "house 1", "square 35"] * 6
    output = play("mouse_race", *TWO_PEOPLE, "--seed", "3", "--option", "players=2", typed=typed)
    screens = output.split(CLEAR)
    assert len(screens) > 4
    assert "MY HOUSE" not in screens[-1]
    for screen in screens[:-1]:
        public, private = screen.split("may look now")
        owner = public[-2]
        assert "MY HOUSE" not in public
        assert set(re.findall(r"player_(\d)> ", private)) == {owner}
    for screen, house in zip(screens, houses_of(3, 2)[:2], strict=False):
        lines = screen.split("\n")
        row = next(row for row, line in enumerate(lines) if "MY HOUSE" in line)
        assert lines[row + 1][lines[row].index("MY HOUSE") :].startswith(str(house))


def test_replay_steps_on_request(play, monkeypatch, capsys):
    play("dames", *TWO_PEOPLE, "--record", "game.txt", typed=["11-15", "22-18", "15x22"])
    monkeypatch.setattr(sys, "stdin", io.StringIO("\nwhat\ne\nb\nq\n"))
    for stream in (sys.stdin, sys.stdout):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    assert main(["replay", "game.txt"]) == 0
    shown = re.findall(r"move (\d) of 3, player_\d: (\S+)", capsys.readouterr().out)
    assert shown == [("1", "11-15"), ("3", "15x22"), ("2", "22-18")]


class Mouse:
    """Posts real events, which the window takes in order."""

    BUTTONS = {
        "Hint": (60, 567),
        "Undo": (160, 567),
        "Save": (60, 609),
        "Quit": (160, 609),
        "last move": (112, 517),
        "my view": (112, 391),
    }

    def __init__(self, pygame):
        self.pygame = pygame
        pygame.display.init()

    def post(self, kind, **details):
        self.pygame.event.post(self.pygame.event.Event(kind, details))

    def click(self, x, y):
        self.post(self.pygame.MOUSEBUTTONDOWN, pos=(x, y), button=1)

    def press(self, button, board_width=560):
        x, y = self.BUTTONS[button]
        self.click(board_width + x, y)

    def squares(self, *numbers):
        """Of the 8×8 board, whose rows run from right to left."""
        for number in numbers:
            row, along = divmod(number - 1, 4)
            self.click(16 + 66 * (6.5 - 2 * along + row % 2), 16 + 66 * (row + 0.5))

    def play(self, *arguments):
        self.post(self.pygame.QUIT)
        assert main(["play", *arguments, "--window", "--record", "game.txt"]) == 0


@pytest.fixture
def mouse(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    return Mouse(pytest.importorskip("pygame"))


@pytest.fixture
def shown(mouse, monkeypatch):
    """The scenes that the window is given, which it then need not paint."""
    scenes = []
    monkeypatch.setattr("ludotheque.render.window.Window.show", lambda _, it: scenes.append(it))
    return scenes


@pytest.mark.slow
def test_a_whole_game_with_the_mouse(mouse):
    # The cats leave square 1 behind, and the mouse runs up to their rearmost row.
    moves = "30-26 4-8 26-23 8-12 23-18 12-16 18-15 16-20 15-11 20-24 11-8 24-28 8-4"
    mouse.squares(*map(int, re.findall(r"\d+", moves)))
    mouse.play("cat_and_mouse", *TWO_PEOPLE)
    assert (saved().moves, saved().result) == (tuple(moves.split()), "player_0 wins")


@pytest.mark.slow
def test_solitaire_with_the_mouse(mouse, shown):
    for hole in re.findall(r"\w+", " ".join(SOLUTION)):
        mouse.click(280 + 64 * ("abcdefg".index(hole[0]) - 3), 280 + 64 * (int(hole[1]) - 4))
    mouse.play("solitaire")
    assert saved().result == "player_0 wins"


@pytest.mark.slow
def test_clicks_huff_capture_change_their_mind_and_undo(mouse, shown):
    mouse.squares(1, 6, 30, 25)  # both overlook a capture; 1-6 is then taken back
    mouse.press("Undo")
    mouse.press("Undo")
    mouse.squares(20, 1, 10, 19, 26)
    mouse.press("Hint")
    mouse.squares(21, 17)  # it overlooks 30x23
    mouse.squares(30)
    mouse.play("dames", *TWO_PEOPLE, "--option", "position=B:W15,21,23,30:B1,10")
    assert saved().moves == ("10x19x26", "21-17", "*30")


def test_legal_targets_are_highlighted(mouse, shown):
    from ludotheque.play.windowed import LEGAL

    mouse.squares(11, 15)
    mouse.play("dames", "random")

    def lit(scene):
        outlines = [each for each in scene.shapes if each.colour == LEGAL]
        middles = [
            [sum(axis) / len(axis) for axis in zip(*it.points, strict=True)] for it in outlines
        ]
        return {int(at) for at, spot in scene.spots.items() if any(map(spot.holds, middles))}

    assert [lit(scene) for scene in shown[:2]] == [{9, 10, 11, 12}, {15, 16}]
    assert len(saved().moves) == 2


def test_people_at_one_window_see_only_their_own_house(mouse, shown):
    for button in ("last move", "my view", "last move", "last move", "my view"):
        mouse.press(button, 880)
    layout = "track: 12\nrocket: 8\nhouses: [9, 10, 11, 12]\ncards: {dog: 7}"
    with open("layout.yaml", "w") as file:
        file.write(layout)
    mouse.play("mouse_race", *TWO_PEOPLE, "--option", "players=2", "layout=layout.yaml")
    (start, _), (after, last) = saved().positions()
    views = [(start, None, None)] * 2 + [(start, 0, None)]
    views += [(after, None, last)] * 2 + [(after, 1, last)]
    for scene, view in zip(shown, views, strict=True):
        board = frame(*view).shapes
        assert scene.shapes[: len(board)] == board


def test_a_game_without_a_drawing_is_played_with_buttons(mouse, matchsticks):
    for _ in range(4):
        mouse.press("last move")
    mouse.play("matchsticks", *TWO_PEOPLE)
    assert saved().moves == ("take 3", "take 3", "take 3", "take 1")


def test_replay_in_a_window(play, mouse, shown):
    play("dames", *TWO_PEOPLE, "--record", "game.txt", typed=["11-15", "22-18"])
    for key in (mouse.pygame.K_END, mouse.pygame.K_LEFT, mouse.pygame.K_ESCAPE):
        mouse.post(mouse.pygame.KEYDOWN, key=key)
    assert main(["replay", "game.txt", "--window"]) == 0
    words = " ".join(getattr(shape, "text", "") for scene in shown for shape in scene.shapes)
    assert re.findall(r"move (\d) of 2", words) == ["0", "2", "1"]


def test_a_window_without_a_display_is_refused(play, mouse, monkeypatch):
    mouse.pygame.display.quit()
    monkeypatch.setenv("SDL_VIDEODRIVER", "none-such")
    assert "cannot open a window" in play("dames", "--window", status=2)


def test_resigning_in_a_window_takes_a_second_press(mouse, shown):
    mouse.click(560 + 112, 517)
    mouse.squares(11, 15)
    for _ in range(2):
        mouse.click(560 + 112, 517)
    mouse.play("dames", *TWO_PEOPLE, "--option", "allow_resign=true")
    assert saved().moves == ("11-15", "resign")
