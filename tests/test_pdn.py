"""Portable Draughts Notation, in and out."""

import json
import re
import unicodedata
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ludotheque
from ludotheque import InputError, Record
from ludotheque.cli import main
from ludotheque.core.record import Fault
from ludotheque.games.dames import pdn
from tests.test_records import damaged, quick, random_record

REAL = Path(__file__).parent.parent.parent / "shared" / "pdn"
needs_real_files = pytest.mark.skipif(
    not REAL.is_dir(), reason="the PDN standard's files are absent"
)
OPENING = ("11-15", "22-18", "15x22", "25x18")
ANNOTATED = """[Event "Café \\"Royal\\""]
[Black "Müller"] [White "Zoé"]
[Result "2-0"]

{A comment (with 9-13 and [brackets]) over
two lines} 1.11-15! $1 22-18?! (1... 23-19 {old} (1... 24-20 1-0) 2. 8-11)
% a line comment
2. 15x22* 2... 25 x 18 (!) 2-0
"""


def only(text, **options):
    (entry,) = pdn.read(text, options)
    return entry


@pytest.mark.slow
@needs_real_files
@pytest.mark.parametrize(
    ("name", "rules", "games", "moves"),
    [
        ("OCA_2.0", "american", 43, 2280),
        ("mrcd2006", "czech", 44, 1994),
        ("mrcd2006", "leaflet", 44, 1994),
        ("mrdrcd08", "czech", 40, 1788),
        ("mrdrcd08", "leaflet", 40, 1788),
        ("gem", "american", 162, 0),
    ],
)
def test_real_files_replay_and_read_back(name, rules, games, moves, tmp_path, capsys):
    path = REAL / f"{name}.pdn"
    for copy in (tmp_path / "copy.pdn", tmp_path / "copy.txt"):
        command = ["replay", str(path), "--json", "--out", str(copy), "--option", f"rules={rules}"]
        assert main(command) == 0
        counts = json.loads(capsys.readouterr().out)
        assert counts == {"games": games, "valid": games, "moves": moves}
        assert ludotheque.read_records(copy) == ludotheque.read_records(path, rules=rules)


@needs_real_files
def test_real_international_games_are_refused(capsys):
    assert main(["replay", str(REAL / "wk2003.pdn")]) == 1
    assert "GameType '20' is international draughts, on a 10×10 board" in capsys.readouterr().err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "  \n"])
def test_an_annotated_game_however_it_was_saved(encoding, line_end, tmp_path):
    path = tmp_path / "GAME.PDN"
    path.write_bytes(ANNOTATED.replace("\n", line_end).encode(encoding))
    (record,) = ludotheque.read_records(path)
    assert (record.moves, record.agents) == (OPENING, ("Müller", "Zoé"))
    assert (record.result, record.declared) == ("player_0 wins", True)
    assert record.tags == {"Event": 'Café "Royal"'}


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        ("1. 11-15 22-18 2. 15-22 25:18", "american"),
        ("1. 11–15 22-18 2. 15×22 25X18 *", "american"),
        # a1 is square 4 and g1 square 1, so that c3 is 11.
        ("1. c3-d4 f6-e5 2. d4xf6 g7xe5 *", "czech"),
        ("1. C3D4 f6e5 2. d4:f6 g7:e5 *", "czech"),
        ('[GameType "29,W,8,8,N2,0"] 1. 22-18 11-15 2. 18x11 8x15 *', "czech"),
        ('[GameType "21,B,8,8,A0,0"] 1. f6-e5 c3-d4 2. e5xc3 b2xd4 *', "american"),
    ],
)
def test_ways_to_write_one_opening(text, rules):
    assert (only(text).moves, only(text).game.options["rules"]) == (OPENING, rules)


@pytest.mark.parametrize(
    ("written", "result"),
    [
        *[(text, "player_0 wins") for text in ("1-0", "2-0", "1 - 0")],
        *[(text, "player_1 wins") for text in ("0-1", "0-2")],
        *[(text, "draw") for text in ("1/2-1/2", "1-1", "½-½")],
        *[(text, "unfinished") for text in ("*", "0-0", "")],
    ],
)
def test_results(written, result):
    assert only(f"1. 11-15 {written}").result == result
    assert only(f'[Result "{written}"] 1. 11-15 *').result == result


def test_white_is_the_first_player_of_a_czech_game():
    record = only('[White "A"][Black "B"][FEN "W:Wc3,Ka1:Bd4"] 1. c3xe5 1-0')
    assert (record.agents, record.result, record.declared) == (("A", "B"), "player_0 wins", False)
    assert record.game.options["position"] == "B:W15:BK4,11"
    assert '[FEN "W:Bd4:WKa1,c3"]' in pdn.write(record)


@pytest.mark.parametrize("fen", ["W:W29-32,K5:B1-3.", "w: b3,2,1 : wK05,29,30,31-32"])
def test_set_ups(fen):
    record = only(f'[FEN "{fen}"] 1... 05-09 2. 1-6 *')
    assert record.game.options["position"] == "W:WK5,29,30,31,32:B1,2,3"
    assert record.moves == ("5-9", "1-6")


def test_short_captures():
    assert only('[FEN "B:W6,15:B1"] 1. 1x19').moves == ("1x10x19",)
    fault = only('[FEN "B:W6,7,14,15:B2"] 1. 2x18')
    assert {"2x9x18", "2x11x18", "could"} <= set(fault.cause.split())


def test_a_huff_is_a_comment_that_takes_no_move_number():
    moves = ("11-15", "22-18", "9-13", "*15", "18-14", "resign")
    game = ludotheque.game("dames", allow_resign=True)
    record = Record(game, 0, ("a", "b"), moves, "player_1 wins")
    assert "\n1. 11-15 22-18 2. 9-13 {*15} 18-14 {*resign} *\n" in pdn.write(record)
    assert only(pdn.write(record)) == record
    assert only("1. 11-15 22-18 2. 9-13 *15 18-14 *").moves == moves[:5]


def test_an_illegal_move_is_reported_and_the_other_games_load(tmp_path, capsys):
    path = tmp_path / "games.pdn"
    path.write_text(
        'My games\n[Round "1"] 1. 11-15 *\n1. c3-d4 f6-e5\n2. a3-b4 *\n1. 9-13 22-18 *\n'
    )
    assert main(["replay", str(path), "--json"]) == 1
    output = capsys.readouterr()
    assert json.loads(output.out) == {"games": 3, "valid": 2, "moves": 3}
    assert output.err.endswith(
        "line 4, game 2: move 2. 'a3-b4' is illegal under rules=czech; the legal moves are d4xf6\n"
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1. 11-15 {never closed", "comment is opened"),
        ("1. 11-15 (9-13 *", "variation is opened"),
        ("1. 11-15 ) *", r"'\)' is not a move"),
        ("1. 11-15 oops *", "'oops' is not a move"),
        ('[FEN "B:W21:B1]\n*', "a tag looks like"),
        ('[FEN "B:W21:B21"] *', "two pieces are on square 21"),
        ('[FEN "B:W6:B1"] 1. 1x10 21-17 *', r"move 1\.\.\. '21-17' comes after the end"),
        ("1. 32-28 18-23 2. 37-32 *", "move 2. .* 37 is not one of the 32 playing squares"),
        ("1. a2-b3 *", "a2 is not one of"),
        ('[GameType "25"] 1. c3-d4 *', "Russian draughts"),
        ('[LudothequeOptions "self=1"] *', "unknown dames option"),
        ('[LudothequeOptions ""][LudothequeVersion "9"] *', "dames v9"),
    ],
)
def test_a_fault_spoils_only_its_own_game(text, cause):
    fault, record = pdn.read(f'{text}\n[Event "next"]\n1. 9-13 *', {})
    assert re.search(cause, fault.cause)
    assert record.moves == ("9-13",)


def test_games_need_no_result_between_them():
    text = '[FEN "B:W21:B1"]\n[FEN "B:W22:B1"]\n1. 1-5\n[Event "x"]\n1. 9-13'
    assert [record.moves for record in pdn.read(text, {})] == [(), ("1-5",), ("9-13",)]


def test_a_real_game_goes_on_past_our_draw_counter():
    shuffle = "1-5 32-28 5-1 28-32 " * 25
    assert len(only(f'[FEN "B:WK32:BK1"] {shuffle} 1/2-1/2').moves) == 100


def test_a_wrong_option_is_refused_once():
    with pytest.raises(InputError, match="did you mean 'czech'"):
        only("1. 11-15", rules="check")


def test_evaluate_writes_pdn(tmp_path):
    game = ludotheque.game("dames", rules="american")
    for name in ("games.pdn", "games.txt"):
        ludotheque.evaluate(game, ["random"], 4, record=tmp_path / name)
    assert (tmp_path / "games.pdn").read_text().count('[GameType "21"]') == 4
    as_pdn, as_record = map(ludotheque.read_records, sorted(tmp_path.iterdir()))
    assert as_pdn == as_record


@pytest.mark.slow
@quick
@given(
    st.fixed_dictionaries(
        {
            "rules": st.sampled_from(["leaflet", "american", "czech"]),
            "huffing": st.booleans(),
            "allow_resign": st.sampled_from([False, False, True]),
            "draw_after": st.sampled_from([None, 2, 80]),
            "first_player": st.sampled_from(["player_0", "random"]),
            "position": st.sampled_from([None, "W:W18,K22,30:BK1,9,14"]),
        }
    ),
    st.integers(0, 2**64),
    st.integers(0, 120),
)
def test_what_is_written_reads_back_the_same(options, seed, length):
    record = random_record(ludotheque.game("dames", **options), seed, length)
    assert only(pdn.write(record)) == record


@pytest.mark.slow
@quick
@given(st.text() | st.text('"]\\[{\n\x1b 1-0'))
def test_names_stay_plain_text(name):
    record = replace(random_record(ludotheque.game("dames"), 0, 2), agents=(name, "b"))
    text = pdn.write(replace(record, tags={name: name}))
    assert not any(unicodedata.category(char) == "Cc" for char in text.replace("\n", ""))
    assert all(re.match(r'\[[A-Z]\w* "', line, re.ASCII) for line in text.split("\n")[:-4])
    back = only(text)
    assert (back.moves, back.agents[1]) == (record.moves, "b")
    assert back.agents[0] == name or not name.isprintable()


@pytest.mark.slow
@settings(quick, max_examples=400)
@given(
    st.sampled_from([ANNOTATED, '[FEN "W:Wc3,Ka1:Bd4,h8."] 1. c3xe5 h8-g7 {*a1} 1-0']).flatmap(
        lambda text: damaged(text, [*'[]{}()"\\*-x:.,K\n', "a1", "33", "9" * 5000, "İ", "²", "٣"])
    )
)
def test_damage_gives_a_fault_or_a_game_that_reads_back(text):
    for entry in pdn.read(text, {}):
        assert isinstance(entry, Fault) or only(pdn.write(entry)).moves == entry.moves


# Time that grew with the square of the length would make these take hours.
@pytest.mark.slow
@pytest.mark.parametrize(
    "filler",
    [*'{([" 1\n\\*;', '[a "', '[a "" ', '[a ""]', "1-", "1 ", "{*", "a1", "1-5;", "1x1 ", '/FEN "'],
)
def test_long_runs_of_one_thing_are_read(filler):
    assert list(pdn.read('[Event "x"] ' + filler * (100_000 // len(filler)), {}))
