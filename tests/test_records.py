"""Game records: writing, reading, checking, and learning from them."""

import io
import json
import re
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ludotheque
from ludotheque import InputError, Record
from ludotheque.cli import main
from ludotheque.core.record import Fault, result_of
from ludotheque.games import GAMES
from ludotheque.records import files, text_format

STORED = Path(__file__).parent / "data" / "record-format-1.txt"
CLEAN = """ludotheque record 1
game: dames
version: 0
options: {"rules": "american"}
seed: 7
agents: ["Zoé", "random"]
moves: 11-15; 22-18
moves: 15x22
result: unfinished
"""
quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)


def random_record(game, seed, length):
    state, agent, moves = game.initial_state(seed), ludotheque.agent("random", game, seed), []
    while not state.is_over and len(moves) < length:
        before, actions = state.clone(), []
        while not actions or state.mid_move:
            actions.append(agent.act(state))
            state.apply(actions[-1])
        moves.append(game.move_text(before.fields, actions))
    return Record(game, seed, ("someone",) * game.players, tuple(moves), result_of(state))


@st.composite
def damaged(draw, text, pieces):
    """A text with a few stretches replaced."""
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(text)))
        patch = draw(st.sampled_from(pieces) | st.text(max_size=3))
        text = text[:start] + patch + text[start + draw(st.integers(0, 6)) :]
    return text


def read(tmp_path, content, **settings):
    path = tmp_path / "partie d'été.txt"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return ludotheque.read_records(path, **settings)


@pytest.mark.slow
@pytest.mark.parametrize("name", GAMES)
def test_evaluate_records_the_games_that_it_reports(name, tmp_path, capsys):
    path = str(tmp_path / "games.txt")
    agents = ["heuristic", "random"][: 1 if name == "solitaire" else 2]
    assert main(["evaluate", name, *agents, "--games", "6", "--record", path, "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    records = ludotheque.read_records(path)
    wins = sum(each.result == f"player_{each.agents.index('heuristic')} wins" for each in records)
    assert wins == report["agents"][0]["wins"]
    assert main(["replay", path, "--json"]) == 0
    moves = round(report["mean_moves"] * 6)
    assert json.loads(capsys.readouterr().out) == {"games": 6, "valid": 6, "moves": moves}


def test_a_stored_record_of_format_1_still_replays():
    records = ludotheque.read_records(STORED)
    assert len({record.game.name for record in records}) == 5
    assert all(record.result.endswith("wins") for record in records)
    assert "".join(map(text_format.write, records)) == STORED.read_text(encoding="utf-8")


def test_a_record_carries_its_layout(tmp_path):
    layout, path = tmp_path / "layout.yaml", tmp_path / "games.txt"
    layout.write_text("track: 9\nrocket: 1\nhouses: [6, 7, 8, 9]\ncards: {push: [1, 2], dog: 2}")
    ludotheque.evaluate(ludotheque.game("mouse_race", layout=layout), ["random"], 2, record=path)
    layout.unlink()
    assert [each.game.layout["track"] for each in ludotheque.read_records(path)] == [9, 9]


def test_examples_are_what_an_environment_shows():
    game = ludotheque.game("chinese_checkers", pegs=3)
    record = random_record(game, 0, 6)
    env = ludotheque.env("chinese_checkers", pegs=3, illegal_action="raise")
    env.reset(seed=0)
    examples = list(record.examples())
    assert len(examples) == 12  # a pick and a place for each move
    for observation, mask, action in examples:
        seen = env.last()[0]
        assert (seen["observation"] == observation).all()
        assert (seen["action_mask"] == mask).all()
        env.step(action)
    actions = [action for *_, action in examples]
    assert [each[2] for each in record.examples(1)] == actions[2:4] + actions[6:8] + actions[10:]
    assert [each[2] for each in replace(record, opening=4).examples()] == actions[8:]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-be"),
        CLEAN.encode("latin-1"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", " \t\n\n  ").replace("moves:", "Moves :\u00a0").replace("-", " - "),
        "# a note\n" + CLEAN.replace("dames", "DAMES").replace("ludotheque", "Ludothèque").strip(),
    ],
)
def test_files_as_people_save_them(content, tmp_path):
    game = ludotheque.game("dames", rules="american")
    wanted = Record(game, 7, ("Zoé", "random"), ("11-15", "22-18", "15x22"), "unfinished")
    assert read(tmp_path, content) == [wanted]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("15x22", "9-13", "line 8, game 1: at move 3, .* the legal moves are 15x22$"),
        ("record 1", "record 2", "line 1, .* format '2'; this version reads 1"),
        ("version: 0", "version: 3", "line 3, .* dames v3"),
        ("seed: 7", "sede: 7", "line 5, .*did you mean 'seed'"),
        ("seed: 7", "seed: 7\nseed: 8", "line 6, .* duplicate key 'seed', first set on line 5"),
        ("seed: 7", "seed: -7", "line 5, .* seed must be"),
        ('"rules"', '"self"', "line 4, .* unknown dames option 'self'"),
        ('"american"', '"american", "rules": "czech"', "'rules' is given twice"),
        ('{"rules": "american"}', "[" * 50_000, "not valid JSON"),
        ('"Zoé"', f'"{"a" * 100_000}"', "longer than 100,000"),
        ('"Zoé", ', "", "a name for each of the 2 seats"),
        ("unfinished", "player_0 wins", "line 9, .* the moves give 'unfinished'"),
        ("result: unfinished\n", "", "cut off"),
        (CLEAN, " \n", "is empty"),
        (CLEAN, "shopping list", "holds no game"),
    ],
    ids=lambda value: value[:20],
)
def test_faults_are_named_with_their_line(old, new, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(tmp_path, CLEAN.replace(old, new))


def test_the_other_games_still_load(tmp_path, capsys):
    assert len(read(tmp_path, CLEAN + CLEAN[:70] + "\n" + CLEAN, skip_invalid=True)) == 2
    assert main(["replay", str(*tmp_path.iterdir()), "--json"]) == 1
    output = capsys.readouterr()
    assert json.loads(output.out) == {"games": 3, "valid": 2, "moves": 6}
    assert "game 2" in output.err


def test_replay_prints_every_position_into_a_pipe_and_names_stay_plain(tmp_path, capsys):
    read(tmp_path, CLEAN.replace("Zoé", r"\u001b[2J\nx"))
    assert main(["replay", str(*tmp_path.iterdir())]) == 0
    output = capsys.readouterr().out
    assert output.count("to move") == 4
    assert r"\x1b[2J\nx v random" in output


def test_replay_in_a_terminal_without_accents(tmp_path, monkeypatch):
    read(tmp_path, CLEAN)
    screen = io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True)
    monkeypatch.setattr("sys.stdout", screen)
    assert main(["replay", str(*tmp_path.iterdir())]) == 0
    assert rb"Zo\xe9 v random" in screen.buffer.getvalue()


def test_replay_of_the_race_shows_a_house_only_on_request(capsys):
    for arguments, shown in (([], False), (["--player", "1"], True)):
        assert main(["replay", str(STORED), "--game", "4", *arguments]) == 0
        assert ("MY HOUSE" in capsys.readouterr().out) == shown


@pytest.mark.slow
def test_replay_writes_a_gif_but_not_over_a_file(tmp_path):
    pytest.importorskip("PIL")
    read(tmp_path, CLEAN)
    command = ["replay", str(*tmp_path.iterdir()), "--gif", str(tmp_path / "game.gif")]
    assert main(command) == 0
    assert (tmp_path / "game.gif").read_bytes().startswith(b"GIF89a")
    assert main(command) == 2


def test_a_file_in_the_way_is_noticed_before_any_game(tmp_path):
    path = tmp_path / "games.txt"
    path.write_text("precious")
    with pytest.raises(InputError, match="already exists"):
        ludotheque.evaluate("dames", [lambda *_: pytest.fail("a game began")], 2, record=path)
    assert path.read_text() == "precious"


def test_limits(tmp_path, monkeypatch):
    with (tmp_path / "huge.txt").open("wb") as file:
        file.truncate(100_000_001)
    with pytest.raises(InputError, match="limit of 100,000,000 bytes"):
        ludotheque.read_records(tmp_path / "huge.txt")
    with pytest.raises(InputError, match="at most 1,000,000 games"):
        ludotheque.evaluate("dames", ["random"], 1_000_001, record=tmp_path / "many.txt")
    assert not (tmp_path / "many.txt").exists()
    monkeypatch.setattr(files, "MAX_BYTES", 3000)
    with pytest.raises(InputError, match="record fewer games"):
        ludotheque.evaluate("dames", ["random"], 9, record=tmp_path / "many.txt")
    assert 0 < len(ludotheque.read_records(tmp_path / "many.txt")) < 9  # those that fit are kept


# Time that grew with the square of the length would make these take hours.
@pytest.mark.slow
@pytest.mark.parametrize("filler", [" ", "\n", "moves: ;;\n", "ludotheque ", ":"])
def test_a_megabyte_of_one_thing_is_read(filler):
    text = CLEAN + filler * (1_000_000 // len(filler))
    text_format.recognises(text[1:])
    assert len(list(text_format.read(text, {}))) == 1


@pytest.mark.slow
@quick
@given(
    st.sampled_from(
        [
            ("cat_and_mouse", {"mouse_start": "random"}),
            ("chinese_checkers", {"players": 3, "pegs": 3, "max_turns": 4}),
            ("dames", {"first_player": "random", "draw_after": None}),
            ("mouse_race", {"players": 3}),
            ("solitaire", {"pegs": (4, 9)}),
        ]
    ),
    st.integers(0, 2**70),
    st.integers(0, 40),
    st.text(st.characters()),
    st.dictionaries(st.text(), st.text(), max_size=2),
)
def test_what_is_written_reads_back_the_same(choice, seed, length, name, tags):
    game = ludotheque.game(choice[0], **choice[1])
    record = replace(random_record(game, seed, length), agents=(name,) * game.players, tags=tags)
    text = text_format.write(record)
    assert text.replace("\n", "").isprintable()
    assert list(text_format.read(text, {})) == [record]


@pytest.mark.slow
@settings(quick, max_examples=300)
@given(damaged(CLEAN, [*re.findall(r"\w+|\W", CLEAN), "null", "1e999", "[]", "{}", "9" * 5000]))
def test_damage_gives_a_fault_or_a_playable_game(text):
    for entry in text_format.read(text, {}):
        assert isinstance(entry, Fault) or len(list(entry.positions())) == len(entry.moves) + 1


@pytest.mark.slow
@settings(quick, max_examples=200)
@given(st.data())
def test_any_json_as_an_option_gives_a_fault_or_a_game(data):
    kind = data.draw(st.sampled_from(list(GAMES.values())))
    simple = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4)
    value = simple | st.lists(simple, max_size=3) | st.dictionaries(st.text(max_size=4), simple)
    options = {data.draw(st.sampled_from(list(kind.known_options()))): data.draw(value)}
    text = CLEAN.replace("dames", kind.name).replace('{"rules": "american"}', json.dumps(options))
    assert len(list(text_format.read(text, {}))) == 1
