"""An author's mistakes get a short message with their place, and `check` finds the silent ones."""

import importlib
import json
import os
import subprocess
import sys
import zlib

import pytest

import ludotheque
from ludotheque.authoring import RulesError
from ludotheque.checks.processes import OtherProcess
from ludotheque.checks.report import Effort
from ludotheque.checks.rules import first_fault
from ludotheque.games import GAMES
from tests.support import MATCHSTICKS, ROOT, edited, typed_in

TAKE = "heap.sticks -= action + 1"
SIZES = "2, MOST_TAKEN, MOST_STICKS + 2"
HELPER = "def prefer("


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes an edited Matchsticks. Gives a function that names the line with some words."""
    monkeypatch.syspath_prepend(tmp_path)

    def written(*changes):
        source = edited(MATCHSTICKS, *changes)
        (tmp_path / "mine.py").write_text(source)
        importlib.invalidate_caches()
        lines = source.splitlines()
        return lambda words: f"mine.py, line {1 + [words in each for each in lines].index(True)}"

    yield written
    sys.modules.pop("mine", None)


def in_helper(body, decorator="@rule\n"):
    return (TAKE, "heap.sticks -= taken(action)"), (
        HELPER,
        f"{decorator}def taken(action):\n    {body}\n\n\n{HELPER}",
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "line", "words"),
    [
        ([(TAKE, "heap.sticks -= heap.stiks")], "stiks", "the state has no field 'stiks'"),
        ([(TAKE, "heap.stiks = action")], "stiks", "field 'stiks'"),
        ([(TAKE, "heap.sticks -= amount")], "amount", "name 'amount' is not defined"),
        (in_helper("return 1", ""), "-= taken", "taken needs the @rule decorator"),
        (in_helper("return action + 'a'"), "+ 'a'", "cannot do add"),
        (in_helper("return [1, 2, 3][action]"), "[1, 2, 3]", "cannot make an array, a list"),
        (
            [(TAKE, "heap.sticks -= SIZES[action]"), (HELPER, f"SIZES = {{0: 1}}\n{HELPER}")],
            "-= SIZES",
            "cannot read SIZES, a dict",
        ),
        ([(TAKE, "import math")], "import math", "IMPORT_NAME"),
        ([(TAKE, "win(heap)")], "win(heap)", "win"),
    ],
)
def test_a_rule_that_cannot_be_compiled(write, changes, line, words):
    place = write(*changes)
    game = ludotheque.game("mine:Matchsticks")
    with pytest.raises(RulesError) as raised:
        ludotheque.State(game, game.template.copy()).apply(0)
    message = str(raised.value)
    assert f"{place(line)}, in " in message
    assert words in message
    assert len(message.splitlines()) == 2


@pytest.mark.parametrize(
    ("change", "line", "words"),
    [
        (
            ("sticks: int", "sticks: list[int]"),
            "class Heap",
            "field 'sticks' of Heap must be an int",
        ),
        (("(heap: Heap, action: int) -> None", "(heap)"), "def apply", r"take \(state, action\)"),
        (
            ("begin, apply, observe", "begin, observe, apply"),
            "def observe",
            "given to Rules as `app",
        ),
        (('name = "matchsticks"', ""), "class Match", "needs a name"),
        (("rules = Rules", "ruels = Rules"), "class Match", "needs its rules"),
        (("def read_position", "def read"), "class Match", "must define read_position"),
        (("self.observation_size", "self.size"), "class Match", "must set self.observation_size"),
        ((SIZES, "7, 3, 22"), "class Match", "7 players, and the most is 6"),
        ((SIZES, "1, 3, 22"), "class Match", "must set solo = True"),
        ((SIZES, "2, 129, 22"), "class Match", r"legal: Annotated\[IntRow, 3\]"),
        (("= 3, 20", "= 3, twenty"), "twenty", "NameError: name 'twenty'"),
    ],
)
def test_a_class_that_is_not_a_whole_game(write, change, line, words):
    place = write(change)
    with pytest.raises(ludotheque.InputError, match=rf"{place(line)}\b.*{words}"):
        ludotheque.game("mine:Matchsticks")


def test_a_misspelt_field_is_no_new_attribute(write):
    write(("state.sticks = self", "state.stiks = self"))
    with pytest.raises(AttributeError, match="stiks"):
        ludotheque.game("mine:Matchsticks")


def faults_in_python(games, seed):
    with OtherProcess(NUMBA_DISABLE_JIT="1") as process:
        return [first_fault(process, game, Effort(seed, 1, 100, 120)) for game in games]


MIRROR = """    def symmetries(self):
        return [(range(22), range(3)), (range(22), [2, 1, 0])]

    def action_text("""
WITH_A_DIE = [(TAKE, f"{TAKE} + 0 * draw(heap, 6)"), ("options, rule,", "draw, options, rule,")]
SILENT_FAULTS = [
    (("out[at] = player == heap.player", "pass"), "observation_written", "entry 21 of player 0"),
    (("= player == heap.player", "= heap.sticks"), "observation_written", "is 10, not 0 or 1"),
    (("win(heap, 1 - heap.player)", "pass"), "player_can_act", "no action is legal"),
    (("min(heap.sticks, MOST_TAKEN)", "4"), "player_can_act", "action 3 is legal, but"),
    (("player = 1 - heap.player", "player += 1"), "player_can_act", "state.player is 2"),
    (("{state.player}:", "0:"), "position_reads_back", "reads back with status_text"),
    (("take {action + 1}", "take"), "moves_named", "both written 'take'"),
    (("else 0.0", "else 1e308 * 10"), "guesses_in_range", "prefer is not finite"),
    (
        (SIZES, f"{SIZES}; self.has_chance = False"),
        "chance_declared",
        "must set has_chance",
        *WITH_A_DIE,
    ),
    (("    def action_text(", MIRROR), "symmetries_hold", "symmetry 1 gives another"),
    # Every action takes one stick, so only the mask of the last two belies the mirror.
    (
        ("    def action_text(", MIRROR),
        "symmetries_hold",
        "after 8 actions",
        (TAKE, "heap.sticks -= 1"),
    ),
]


@pytest.mark.slow
def test_each_silent_fault_is_caught_by_its_check(tmp_path, monkeypatch):
    """In Python, since compiling each of these games would take seconds."""
    monkeypatch.syspath_prepend(tmp_path)
    for number, (change, _, _, *more) in enumerate(SILENT_FAULTS):
        source = edited(MATCHSTICKS, change, ('"matchsticks"', f'"game{number}"'), *more)
        source = source.replace("(range(22), ", "Symmetry(range(22), ")
        (tmp_path / f"game{number}.py").write_text(source.replace("Rules, ", "Rules, Symmetry, "))
    games = [ludotheque.game(f"game{number}:Matchsticks") for number in range(len(SILENT_FAULTS))]
    faults = faults_in_python(games, 0)
    for (_, check, words, *_), fault in zip(SILENT_FAULTS, faults, strict=True):
        assert (fault.check, fault.status) == (check, "failed"), fault
        assert words in fault.detail


KUHN = (ROOT / "examples" / "kuhn_poker.py").read_text("utf-8")
PICTURE = """    def draw(self, state, viewer, last):
        from ludotheque.authoring import Pen, Scene

        pen = Pen()
        pen.label(state.cards[0], (9, 9), 9, (0, 0, 0))
        return Scene(20, 20, pen.shapes)

    def action_text("""
POKER_FAULTS = [
    (("(-2, 2)", "(-1, 2)"), "returns_in_bounds", "paid -2, outside -1 to 2"),
    (("(-2, 2)", "(-2, 1)"), "returns_in_bounds", "paid 2, outside -2 to 1"),
    (("out[at] = player", "out[at] = hand.cards[0] > 1"), "secrets_kept", "the observation of"),
    (("if seat == viewer else", "if viewer is not None else"), "secrets_kept", "text for player"),
    (("if seat == viewer else", "if viewer in (seat, None) else"), "secrets_kept", "for onlookers"),
    (("return ACTIONS[action]", "return f'{action}{sum(state.cards)}'"), "secrets_kept", "legal"),
    (("    def action_text(", PICTURE), "secrets_not_drawn", "the picture for"),
    (
        ("% 3\n", "% 3\n    hand.legal[0] = 1 + 2 * (hand.cards[1] > 0)\n"),
        "secrets_kept",
        "the mask of",
    ),
]


@pytest.mark.slow
def test_a_secret_that_shows_and_a_payoff_out_of_bounds_are_caught(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    for number, (change, _, _) in enumerate(POKER_FAULTS):
        source = edited(KUHN, change, ('"kuhn_poker"', f'"poker{number}"'))
        (tmp_path / f"poker{number}.py").write_text(source)
    games = [ludotheque.game(f"poker{number}:KuhnPoker") for number in range(len(POKER_FAULTS))]
    faults = faults_in_python(games, 0)
    for (_, check, words), fault in zip(POKER_FAULTS, faults, strict=True):
        assert (fault.check, words in fault.detail) == (check, True), fault


@pytest.mark.slow
def test_check_finds_the_line_of_an_index_out_of_bounds_and_goes_no_further(write, command):
    place = write(("out[at] =", "out[at] = out[at + (heap.sticks == 4)] ="))
    status, out, _ = command("check", "mine:Matchsticks", "--json")
    ((fault,),) = (each["checks"] for each in json.loads(out)["environments"])
    assert (status, fault["check"], fault["status"]) == (1, "in_bounds", "failed")
    assert f"{place('out[at] =')}, in observe: IndexError" in fault["detail"]
    assert fault["actions"] == [2, 2]  # the shortest way to leave four sticks
    assert typed_in(fault["reproduction"].rpartition("\n")[0])["state"].text() == "0:4"


@pytest.mark.slow
def test_rules_that_end_the_process_are_reported_with_their_actions(write):
    write((TAKE, f"{TAKE}\n    if heap.sticks < 5: __import__('os')._exit(9)"))
    games = [ludotheque.game("mine:Matchsticks")]
    (fault,) = faults_in_python(games, 3)
    assert "ended with status 9" in fault.detail
    taken = [action + 1 for action in fault.actions]
    assert (fault.seed, sum(taken) <= 5 < sum(taken) + 3) == (3, True)  # as the checks try each


def seeded_play():
    digests = []
    for name in [*GAMES, "examples.connect_four:ConnectFour"]:
        batch, digest = ludotheque.batch(name, 2), 0
        batch.reset(seed=0)
        for _ in range(120):
            step = batch.step(batch.random_actions())
            digest = zlib.crc32(b"".join(part.tobytes() for part in step), digest)
        digests.append([digest, batch.state(0).key(), batch.state(1).legal_moves()])
    return digests


@pytest.mark.slow
def test_the_rules_play_the_same_as_plain_python():
    script = "import json, tests.test_mistakes as test; print(json.dumps(test.seeded_play()))"
    variables = {**os.environ, "NUMBA_DISABLE_JIT": "1"}
    out = subprocess.check_output([sys.executable, "-c", script], env=variables, cwd=ROOT)
    assert json.loads(out) == seeded_play()
