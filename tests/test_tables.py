"""The tables of Dames endings and of the small star, against known counts and the plain rules.

Large tables are checked too if `ludotheque solve` has built them, and skipped if not.
"""

import json
import random
import shutil
from math import comb

import numpy as np
import pytest

import ludotheque
from ludotheque.games.chinese_checkers import solver as star_solver
from ludotheque.games.dames import solver as dames_solver
from ludotheque.games.dames.tablebase import ENTRIES, STEPS, Material
from ludotheque.solving import answers, retrograde, table_files
from ludotheque.solving.answers import Solution
from ludotheque.solving.solver import solve
from tests import known_answers, reference

pytestmark = pytest.mark.slow

OPPOSITE = {"win": "loss", "draw": "draw", "loss": "win"}


def needs(path):
    if not path.exists():
        pytest.skip(f"the table {path.name} has not been built")


def merit(solution):
    """Wins, the faster the better; a draw; losses, the slower the better."""
    sign = {"win": 1, "draw": 0, "loss": -1}[solution.result]
    return sign, -sign * (solution.distance or 0)


def successors(plain):
    for move in plain.moves():
        after = plain.copy()
        after.apply(move)
        yield after


def by_the_plain_rules(plain, afters, look_up):
    """A position's answer, from those of the positions after each move."""
    if plain.over:
        return Solution("win" if plain.winner == plain.player else "loss", 0)
    options = []
    for after in afters:
        theirs = by_the_plain_rules(after, [], None) if after.over else look_up(after.text())
        result = theirs.result if after.player == plain.player else OPPOSITE[theirs.result]
        options.append(Solution(result, None if result == "draw" else theirs.distance + 1))
    return max(options, key=merit)


def check_against_the_plain_rules(game, texts):
    """Returns the positions after each move."""
    options = game.changed_options()
    plains = [reference.load(game.name, text, **options) for text in texts]
    afters = [list(successors(plain)) for plain in plains]
    later = [after.text() for each in afters for after in each]
    states = np.concatenate([game.parse(text).data for text in texts + later])
    found = dict(zip(texts + later, map(answers.decode, game.solver().codes(states)), strict=True))
    for text, plain, each in zip(texts, plains, afters, strict=True):
        assert found[text] == by_the_plain_rules(plain, each, found.get), text
    return later


def random_ending(rng, pieces):
    lists = {"B": [], "W": []}
    sides = ["B", "W", *rng.choices("BW", k=pieces - 2)]
    for side, square in zip(sides, rng.sample(range(1, 33), pieces), strict=True):
        is_king = rng.random() < 0.5 or (square > 28 if side == "B" else square < 5)
        lists[side].append(f"{'K' * is_king}{square}")
    return f"{rng.choice('BW')}:W{','.join(lists['W'])}:B{','.join(lists['B'])}"


def random_star(rng):
    return f"{rng.choice('01')}:" + "".join(rng.sample("000111" + "." * 31, 37))


@pytest.mark.parametrize(
    ("rules", "material", "wins", "draws", "losses", "longest"), known_answers.DAMES_ENDINGS
)
def test_the_known_endings(rules, material, wins, draws, losses, longest):
    game = ludotheque.game("dames", rules=rules)
    census = game.solver().census("", [Material(*material)])
    assert (census.wins, census.draws, census.losses) == (wins, draws, losses)
    assert solve(game.parse(census.longest_win_from)) == Solution("win", longest)


@pytest.mark.parametrize(("position", "distance"), known_answers.DAMES_STUDIES.items())
def test_perfect_wins_the_studies_in_the_known_number_of_moves(position, distance):
    game = ludotheque.game("dames", rules="american")
    state = game.parse(position)
    assert solve(state) == Solution("win", distance)
    found = ludotheque.agent("perfect", game).analyse(state)
    plain = reference.load("dames", position, rules="american")
    for move in found.line:
        plain.play(move)
    assert (found.value, len(found.line), plain.winner) == (1, distance, state.current_player)


@pytest.mark.parametrize("pieces", [4, 5])
def test_the_solve_command_counts_as_chinook_does(command, pieces):
    if pieces == 5:
        needs(ludotheque.game("dames", rules="american").solver().path(5))
    options = "--option", "rules=american", "draw_after=none"
    status, output, _ = command("solve", "dames", "--pieces", pieces, "--json", *options)
    assert status == 0
    counts = [each["positions"] for each in json.loads(output)["counts"]]
    assert counts == [known_answers.DAMES_POSITIONS[count] for count in range(2, pieces + 1)]


@pytest.mark.parametrize(
    ("rules", "huffing", "pieces", "is_large"),
    [
        ("leaflet", True, 4, False),
        ("american", False, 4, False),
        ("czech", False, 3, False),
        ("leaflet", False, 3, False),
        ("american", True, 3, False),
        ("czech", True, 3, False),
        ("czech", False, 4, True),
        ("leaflet", True, 5, True),
        ("american", False, 5, True),
        ("czech", False, 5, True),
    ],
)
def test_endgames_follow_from_their_successors(rules, huffing, pieces, is_large):
    game, rng = ludotheque.game("dames", rules=rules, huffing=huffing), random.Random(pieces)
    if is_large:
        needs(game.solver().path(pieces))
    is_preset = "huffing" not in game.changed_options()
    sizes = rng.choices([pieces, pieces - 1], [9, 1], k=2000 if is_preset else 700)
    later = check_against_the_plain_rules(game, [random_ending(rng, size) for size in sizes])
    if huffing:
        huffable = [text for text in later if "H" in text]
        check_against_the_plain_rules(game, rng.sample(huffable, len(sizes) // 5))


@pytest.mark.parametrize("win_rule", ["all", "filled"])
def test_the_small_star_follows_from_its_successors(win_rule):
    game, rng = ludotheque.game("chinese_checkers", pegs=3, win_rule=win_rule), random.Random(0)
    needs(game.solver().path())
    decided = np.flatnonzero(abs(game.solver().table()) > answers.DRAW)  # rare under "all"
    texts = [star_solver.position_at(rng.choice(decided)) for _ in range(1000)]
    check_against_the_plain_rules(game, texts + [random_star(rng) for _ in range(2000)])
    assert game.solver().build_table(None, 1).counts[0].positions == comb(37, 3) * comb(34, 3)


@pytest.mark.parametrize("win_rule", ["all", "filled"])
def test_the_steps_that_solve_the_small_star(win_rule):
    """On made-up answers, so that it needs no table."""
    game, rng = ludotheque.game("chinese_checkers", pegs=3, win_rule=win_rule), random.Random(1)
    solver, steps = game.solver(), star_solver.STEPS
    scratch = retrograde.Retrograde(game, steps).scratch()
    codes, woken = np.zeros(star_solver.ENTRIES, np.int16), np.zeros(star_solver.ENTRIES, bool)
    near_the_end = ["0:" + "1.1" + "." * 30 + "01" + "00", "1:" + "110" + "." * 30 + "1.00"]

    def index(text):
        return solver.indices(game.parse(text).data)

    for text in near_the_end + [random_star(rng) for _ in range(150)]:
        plain = reference.load(game.name, text, pegs=3, win_rule=win_rule)
        afters = list(successors(plain))
        for after in afters:
            size = answers.WON - (0 if after.over else rng.randrange(1, 40))
            is_won = after.winner == after.player if after.over else rng.random() < 0.9
            codes[index(after.text())] = size if is_won else -size
            woken[index(text)] = False
            game.kernels[steps.wake](scratch, index(after.text()), woken, 0)
            assert woken[index(text)]
        expected = by_the_plain_rules(plain, afters, lambda at: answers.decode(codes[index(at)][0]))
        codes[index(text)] = answers.DRAW
        game.kernels[steps.revalue](scratch, index(text), codes, retrograde.NO_RESULTS, False, 0)
        assert answers.decode(codes[index(text)][0]) == expected, text


def test_threads_build_the_same_table(monkeypatch):
    game = ludotheque.game("dames")
    monkeypatch.setattr(retrograde, "_CHUNK", 500)
    codes = np.zeros(ENTRIES[3], np.int16)
    slices = [part for count in (1, 2, 3) for part in dames_solver._slices(count)]
    retrograde.Retrograde(game, STEPS, ["draw_after"]).solve("", codes, slices, 3)
    assert (codes == game.solver().table(3)).all()


def test_a_table_beyond_the_usual_is_used_only_if_it_is_stored(tmp_path, monkeypatch):
    game = ludotheque.game("dames", rules="american")
    state = game.parse("W:WK19,K23:B12,K28")
    game.solver().table(4)
    stored = game.solver().path(4)
    monkeypatch.setattr(dames_solver, "USUAL_PIECES", 3)
    monkeypatch.setattr(table_files, "cache_folder", lambda: tmp_path)
    assert solve(state) is None
    (tmp_path / "tables").mkdir()
    shutil.copy(stored, tmp_path / "tables")
    assert solve(state) == Solution("win", 61)


def test_quiet_moves_are_counted(command):
    """King against king lasts up to 11 moves, of which only the last captures."""
    solve_two = "solve", "dames", "--pieces", 2, "--option", "rules=american"
    assert "need up to 10 quiet moves in a row" in command(*solve_two, "draw_after=10")[1]
    assert "No win here needs 11 quiet moves" in command(*solve_two, "draw_after=11")[1]


def test_answers_ignore_the_draw_clock_until_it_ends_the_game():
    game = ludotheque.game("dames", rules="american", draw_after=2)
    state, perfect = game.parse("B:WK14:BK1,K2"), ludotheque.agent("perfect", game)
    first = solve(state)
    state.apply(perfect.act(state))
    assert solve(state) == Solution("loss", first.distance - 1)
    assert perfect.analyse(state).value == -1
    state.apply(perfect.act(state))
    assert (state.is_over, solve(state)) == (True, Solution("draw", None))


def test_a_capture_in_progress_counts_as_one_move():
    game = ludotheque.game("dames", rules="american")
    state = game.parse("B:W6,15:B1")
    state.apply(state.legal_actions()[0])
    assert state.mid_move
    assert solve(state) == Solution("win", 1)


def test_a_huff_counts_as_one_move():
    game = ludotheque.game("dames", allow_resign=True)
    state = game.parse("B:WK29:B1:H29")
    found = ludotheque.agent("perfect", game).analyse(state)
    assert (solve(state), found.line, found.weights.max()) == (Solution("win", 1), ["*29"], 1)


def test_a_draw_thrown_away_is_a_blunder():
    """The American king on 1 is safe in its double corner, and lost if it walks into a capture."""
    game = ludotheque.game("dames", rules="american", position="B:WK10:BK1")
    assert solve(game.initial_state(0)).result == "draw"

    def walk_in(observations, masks):
        wanted = game.initial_state(0).move_actions()["1-6"][0]
        return np.where(masks[:, wanted], wanted, masks.argmax(axis=1))

    report = ludotheque.evaluate(game, [walk_in, "perfect"], 3, fixed_seats=True, exact=True)
    blunders = report.agents[0].blunders
    assert (blunders.decisions, blunders.count) == (3, 3)
    assert blunders.examples == [{"position": "B:WK10:BK1", "move": "1-6"}]
    assert report.agents[0].best_response is None


def test_the_probe_knows_only_what_its_table_holds():
    game = ludotheque.game("dames", rules="american")
    texts = "B:W6,15:B1", "W:WK19,K23:B12,K28", "B:W21-32:B1-12"
    states, codes = np.concatenate([game.parse(text).data for text in texts]), np.ones(3, np.int64)
    win_in_1, win_in_61 = answers.WON - 1, answers.WON - 61
    for table, expected in (
        (np.zeros(0, np.int8), [0, 0, 0]),
        (game.solver().table(3).view(np.int8), [win_in_1, 0, 0]),
        (game.solver().search_table(), [win_in_1, win_in_61, 0]),
    ):
        game.kernels[dames_solver._probe_each](states, table, codes)
        assert codes.tolist() == expected
