"""PDN as the 3.0 standard has it, as real files have it, and as the release wrote it."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

import ludotheque
from ludotheque import InputError, Record
from ludotheque.games.dames import pdn
from ludotheque.support.text import format_csv
from tests.test_pdn import OPENING, only

DATA = Path(__file__).parent / "data"
CASES = DATA / "pdn_cases"


def case(name, **settings):
    return ludotheque.read_records(CASES / f"{name}.pdn", **settings)


def kinds(record):
    return {guess.kind for guess in record.guesses} - {"american", "czech"}


def test_what_the_release_wrote_reads_as_it_did():
    records = ludotheque.read_records(DATA / "release.pdn")
    as_read = json.loads((DATA / "release_pdn_as_read.json").read_text("utf-8"))
    for record, fields in zip(records, as_read, strict=True):
        game = ludotheque.game("dames", **fields.pop("options"))
        fields |= {"agents": tuple(fields["agents"]), "moves": tuple(fields["moves"].split())}
        assert (record, record.guesses) == (Record(game, **fields), ())
        again = only(pdn.write(record))
        assert (replace(again, tags=record.tags), again.guesses) == (record, ())
        assert list(again.tags.values()) == list(record.tags.values())


@pytest.mark.parametrize(
    ("name", "rules", "games"),
    [
        ("wrong_separator", "american", ["10-14 22-18 7-10 25-22"]),
        ("jump_by_jump", "american", ["1x10x19 32-28"]),
        ("settled_by_reply", "american", ["2x9x18 15-10"]),
        ("paths_agree", "czech", ["4x11x25"]),
        ("ring_capture", "american", ["2x9x18x11x2 32-28"]),
        ("variant_american", "american", ["4-8 29-25"]),
        ("fen_counters", "american", ["11-15"]),
        ("white_starts_algebraic", "american", ["11-15 22-17"]),
        ("setup_command", "american", ["16-19"]),
        ("repeated_tag", "american", ["9-13 22-18"]),
        ("semicolons", "american", ["11-15 23-19 8-11 22-17 4-8 17-13"]),
        ("tight_star", "american", ["11-15", "9-13"]),
    ],
)
def test_faults_of_real_files_are_mended(name, rules, games):
    records = case(name)
    assert [" ".join(record.moves) for record in records] == games
    assert records[0].game.options["rules"] == rules


def test_names_results_and_starts_of_real_files():
    (record,) = case("white_starts_and_wins")
    assert (record.agents, record.result) == (("Starter", "Second"), "player_0 wins")
    assert [(each.result, each.declared) for each in case("half")] == [("draw", True)]
    assert [each.agents[0] for each in case("two_encodings")] == ["Équipe A", "Café"]
    assert case("windows_1250", encoding="cp1250")[0].agents[0] == "Černý král"
    assert case("repeated_tag")[0].game.options["position"].endswith("10,11,16")
    assert case("setup_command")[0].game.options["position"] == "B:WK10,24:B12,16"
    assert only('[P1 "a"][P2 "b"][Variant "English"] 1. c3-d4 *').agents == ("a", "b")


@pytest.mark.parametrize(
    ("name", "status", "words"),
    [
        ("variant_russian", 1, "Variant is 'Russian'"),
        ("wrong_board", 1, "a 10×10 board"),
        ("wrong_separator", 0, "overrule its separator"),
        ("results_disagree", 0, "tag says 1-0 and the end of the moves says 0-1"),
        ("windows_1250", 0, "read as cp1252"),
        ("tight_star", 0, "read as rules=american"),
        ("half", 0, "stops in mid-game"),
        ("semicolons", 0, "a semicolon"),
    ],
)
def test_a_guess_or_a_refusal_is_told_once(name, status, words, command):
    result = command("replay", CASES / f"{name}.pdn", "--check")
    assert (result[0], result[2].count(words)) == (status, 1)


def test_what_the_user_gave_is_no_guess(command, caplog):
    assert command("replay", CASES / "windows_1250.pdn", "--check", "--encoding", "cp1250")[2] == ""
    case("tight_star", rules="american")
    assert not caplog.messages
    case("tight_star")
    assert len(caplog.messages) == 1
    for encoding, words in (
        ("klingon", "unknown encoding"),
        ("hex", "unknown"),
        ("utf-8", "not a"),
    ):
        with pytest.raises(InputError, match=words):
            case("windows_1250", encoding=encoding)


@pytest.mark.slow
def test_an_untagged_file_that_mostly_fails_is_probably_another_variant(tmp_path, command):
    path = tmp_path / "italian.pdn"
    path.write_text("".join(f"1. {at}-{at - 4} *\n" for at in (21, 22, 23, 24) * 50))
    status, _, errors = command("replay", path, "--check")
    assert (status, len(errors.splitlines())) == (1, 5)
    assert re.search("probably another variant.*200 of its 200.*197 more", errors, re.DOTALL)
    with pytest.raises(InputError, match=r"probably another variant.*line 1, game 1"):
        ludotheque.read_records(path)


# One opening, with the first square in each corner, on a board that is or is not inverted.
@pytest.mark.parametrize(
    ("attributes", "moves"),
    [
        ("N0,0", "10-14 23-19"),
        ("N1,0", "11-15 22-18"),
        ("N2,0", "22-18 11-15"),
        ("N3", "23-19 10-14"),
        ("N0,1", "11-15 22-18"),
        ("N2,1", "23-19 10-14"),
        ("A0,0", "c3-d4 f6-e5"),
        ("A1,0", "f3-e4 c6-d5"),
        ("A2,0", "c6-d5 f3-e4"),
        ("A3,0", "f6-e5 c3-d4"),
        ("A0,1", "f3-e4 c6-d5"),
    ],
)
@pytest.mark.parametrize("colour", "BW")
def test_the_attributes_of_a_game_type(colour, attributes, moves):
    record = only(f'[GameType "21,{colour},8,8,{attributes}"][Black "B"][White "W"] {moves} *')
    assert (record.moves, record.agents[0], record.guesses) == (OPENING[:2], colour, ())


def test_the_first_move_tells_which_side_of_an_american_board_has_a1():
    for moves, starter in (("f6-e5 c3-d4", "B"), ("c3-d4 f6-e5", "W")):
        record = only(f'[GameType "21"][Black "B"][White "W"] {moves} *')
        assert (record.moves, record.agents[0]) == (OPENING[:2], starter)


def test_a_forfeit_in_a_czech_tournament_is_czech_too():
    forfeit = '[White "W"][Black "B"] 1-0 '
    records = list(pdn.read(f"{forfeit} 1. c3-d4 * {forfeit}", {}))
    assert [record.agents[0] for record in records] == ["W", "?", "W"]


@pytest.mark.parametrize(
    ("text", "games"),
    [
        ("1. 11-15*1. 9-13*", [1, 1]),
        ("11-15 *9-13 22-18 *", [1, 2]),
        ("1. 11-15* 22-18(!?) $7 *", [2]),
        ('[Event\n"two\nlines"] {a\n[Tag "in a comment"]} 1. 11-15 *', [1]),
        ('[Site "C:\\games\\"]\n1. 11-15 *', [1]),
        ("; 9-13\n1. 11-15 ; better than 9-13\n22-18 *", [2]),
        ('1. 11-15 (/FEN "B:W21:B1"/ 1-5) 22-18 1/2', [2]),
        ('1. 11-15 /FEN "W:W21-32:B1-10,12,15"/ 22-18 *', [2]),
        ('1. 11-15 /FEN "W:W21:B1"/ 21-17 1-5 *', [1, 2]),
        ('1. 11-15 /FEN "B::"/ 15-18 *', [1, 1]),
        ('[Event "a"][Site "a"]\n[Event "b"][Site "b"] 1. 11-15 *', [0, 1]),
    ],
)
def test_the_grammar(text, games):
    assert [len(record.moves) for record in pdn.read(text, {})] == games


@pytest.mark.parametrize(
    ("text", "position"),
    [
        ('[FEN "?:W21:B1"] 21-17 *', "W:W21:B1"),
        ('[FEN "B:W21:B1:W22"] *', "B:W21,22:B1"),
        ('[FEN "B:W21:BK1-2:H12:F30."] *', "B:W21:BK1,K2"),
        ('[GameType "21,B,8,8,N0,0"][FEN "B:W32:B3-5"] *', "B:W29:B1,2,8"),
    ],
)
def test_the_grammar_of_a_fen(text, position):
    assert only(text).game.options["position"] == position


def test_a_file_that_is_cut_off_says_so():
    assert kinds(only('[Result "1-0"] 1. 11-15 22-18')) == {"cut off"}
    assert "stops in mid-game" in only("1. 11-15 22-1").cause
    assert not kinds(only('[FEN "B:W6:B1"] 1. 1x10')) | kinds(only('[FEN "B:W21:B1"]'))


def test_a_capture_that_stops_half_way_is_refused():
    assert "is illegal" in only('[FEN "B:W6,15,32:B1"] 1. 1x10 32-28 *').cause


@pytest.mark.parametrize(
    ("rules", "position", "move", "written"),
    [
        ("american", "B:W6,15,32:B1", "1x10x19", "1. 1x19 *"),
        ("american", "B:W6,7,14,15:B2", "2x11x18", "1. 2x11x18 *"),
        ("american", "B:W6,7,14,15,32:BK2", "2x11x18x9x2", "1. 2x2 {[%via 11 18 9]} *"),
        ("czech", "B:W8,21,22:BK4", "4x11x25", "1. a1xg7 *"),
        ("czech", "B:W8,21,22:BK4", "4x18x25", "1. a1xg7 {[%via e5]} *"),
        # Straight over b2 and g7, or with a detour over d2, f2 and f4.
        ("czech", "B:W6,7,8,14,21,25:BK4", "4x15x29", "1. a1xc3xh8 {[%via d4]} *"),
        ("czech", "B:W6,7,8,14,21,25:BK4", "4x11x2x9x18x29", "1. a1xc3xe1xg3xe5xh8 *"),
    ],
)
def test_captures_are_written_short_unless_ambiguous(rules, position, move, written):
    game = ludotheque.game("dames", rules=rules, position=position)
    record = Record(game, 0, ("a", "b"), (move,), "unfinished")
    assert pdn.write(record).split("\n")[-3] == written
    assert only(pdn.write(record)).moves == (move,)


def test_a_no_break_space_stays_in_a_name():
    name = "Jean\u00a0Dupont"
    record = Record(ludotheque.game("dames"), 0, (name, "b"), (), "unfinished")
    assert only(pdn.write(record)) == record
    assert format_csv([[name, "\u202e"]]) == f"{name},\\u202e\n"


@pytest.mark.parametrize(
    ("text", "position"),
    [
        ("W:Wc3,Ka1:Bd4,h8", "B:W15,29:BK4,11"),
        ("B:W21:B1:H0:F1", "B:W21:B1"),
        ("W:W14:B15:H15", "W:W14:B15:H15"),
    ],
)
def test_a_position_of_dames_is_read_as_in_files(text, position):
    assert ludotheque.game("dames", position=text).initial_state(0).text() == position


def test_diagrams_of_solitaire():
    game, diagram = ludotheque.game("solitaire"), "oo." + "." * 29 + "o"
    for marks in ("x.", "X_", "10", "1."):
        assert game.parse(diagram.translate(str.maketrans("o.", marks))).text() == diagram
    for marks in ("xo", "1o", "o0"):
        with pytest.raises(InputError, match="unclear which are pegs"):
            game.parse(diagram.translate(str.maketrans("o.", marks)))
