"""Input as people really type and save it, and input that must be refused."""

import json

import pytest

import ludotheque
from ludotheque import InputError
from ludotheque.support.options import plain_name
from ludotheque.support.text import format_csv, format_table
from ludotheque.support.yaml_files import parse_yaml
from ludotheque_training import load_config
from tests.race_scenarios import position

RACE = position("0,0,0,0", 3)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("chess", {}, "unknown game 'chess'.*cat_and_mouse, chinese_checkers, dames"),
        ("dames", {"hufing": True}, "option 'hufing' .did you mean 'huffing'.*rules, huffing"),
        ("dames", {"rules": "polish"}, "unknown rules 'polish'.*leaflet, american, czech"),
        ("dames", {"huffing": "perhaps"}, "unknown huffing setting"),
        ("dames", {"draw_after": 0}, "draw_after must be a whole number from 1"),
        ("chinese_checkers", {"players": 7}, "from 2 to 6, not 7"),
        ("chinese_checkers", {"players": 2.5}, "from 2 to 6, not 2.5"),
        ("chinese_checkers", {"pegs": "1-0"}, "choose from: 3, 6, 10"),
        ("chinese_checkers", {"pegs": -3}, "choose from: 3, 6, 10"),
        ("chinese_checkers", {"shaping_weight": "0,05"}, "write decimals with a point"),
        ("solitaire", {"pegs": (9, 3)}, "a number or a range"),
        ("solitaire", {"pegs": 5, "vacancy": "c1"}, "give only one of them"),
        ("cat_and_mouse", {"mouse_start": 28}, "29, 30, 31, 32, random"),
    ],
)
def test_a_bad_option_is_refused(name, options, message):
    with pytest.raises(InputError, match=message):
        ludotheque.game(name, **options)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("dames", "", "unknown side to move"),
        ("dames", "B:W21", "the list of B's pieces is missing"),
        ("dames", "B:W33:B1", "'33' is not a square from 1 to 32"),
        ("dames", "B:W21:B21", "two pieces are on square 21"),
        ("dames", "B:W2:B9", "W has a man on 2, its crowning row"),
        ("dames", "B:W32:B1-13", "B has 13 pieces"),
        ("dames", "B:W21:B1:H1", "only pieces of the side that is not to move"),
        ("dames", "B:W21:B1:J1", "cannot go on"),
        ("cat_and_mouse", "M:M30:C1,2,3", "it has 3 cats"),
        ("cat_and_mouse", "M:M4:C1,2,3,4", "two pieces are on square 4"),
        ("solitaire", "o" * 33, "it has 33 pegs"),
        ("solitaire", "o.o", "it has 3 holes"),
        ("solitaire", "q" * 33, "not 'q'"),
        ("chinese_checkers", "0:" + "0" * 11 + "." * 100 + "1" * 10, "player 0 has 11 pegs"),
        ("chinese_checkers", "2:" + "0" * 10 + "." * 101 + "1" * 10, "unknown player to move"),
        ("mouse_race", RACE.replace("dog", "cat"), "2 more of cat than the deck"),
        ("mouse_race", RACE.replace("33,30", "33,33"), "two house cards show the same house"),
        ("mouse_race", RACE.replace("mice=0,", "mice=37,"), "unknown entry of mice"),
        ("mouse_race", RACE + " ruled_out=27///", "excludes the house"),
        ("mouse_race", RACE + " roll=3", "roll is given twice"),
        ("mouse_race", "x" * 20_000, "longer than 10,000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_an_impossible_position_is_refused(name, text, message):
    with pytest.raises(InputError, match=message):
        ludotheque.game(name).parse(text)


def test_loose_spellings_mean_the_same():
    assert ludotheque.game("Chinese-Checkers", players=" 3") == ludotheque.game(
        "chinese_checkers", players=3
    )
    assert ludotheque.game("SOLITAIRE", goal="Center").options["goal"] == "centre"
    state = ludotheque.game(" Dames ").parse(" b : w21-22, k23 : b 1,2.\r\n")
    assert state.text() == "B:W21,22,K23:B1,2"
    state.play(" 1 – 5 ")
    assert state.text() == "W:W21,22,K23:B2,5"
    spaced = RACE.upper().replace(",", " , ").replace("=", " = ")
    assert ludotheque.game("MouseRace").parse(spaced).text() == RACE


CONFIG = """\
format: '1' # Défaut
game: dames
total_steps: 1_000_000
ppo:
  learning_rate: 1e-3
  gamma: .9
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", " \t\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "latin-1"])
def test_a_config_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    path = tmp_path / "mes expériences" / "réglage 1.yaml"
    path.parent.mkdir()
    path.write_bytes(CONFIG.replace("\n", newline).encode(encoding))
    config = load_config(path)
    assert (config.total_steps, config.ppo.learning_rate, config.ppo.gamma) == (10**6, [0.001], 0.9)


BOMB = "a: &a [1, 1, 1, 1, 1, 1]\n" + "".join(
    f"{new}: &{new} [{', '.join([f'*{old}'] * 9)}]\n"
    for old, new in zip("abcdefgh", "bcdefghi", strict=True)
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("# nothing\n", "is empty"),
        ("- dames", "must hold `key: value` lines"),
        ("seed: 1", "the key game is missing"),
        (CONFIG + "game: solitaire", "line 7: duplicate key 'game', first set on line 2"),
        (CONFIG.replace("  gamma", "\tgamma"), "line 6: a tab"),
        (CONFIG.replace("1e-3", "0,001"), "ppo.learning_rate.0: a comma in a number is ambiguous"),
        (CONFIG.replace("gamma", "gama"), "unknown key 'ppo.gama' .did you mean 'ppo.gamma'"),
        (CONFIG + "opponents: [{agent: random, wait: 1}]", "unknown key 'opponents.0.wait'"),
        (CONFIG + "opponents: [perfect]", "opponents.0: .*dames is not solved"),
        (CONFIG + "options: {players: 3}", "options: unknown dames option 'players'"),
        (CONFIG + "starts: [{options: {rules: czech}}]", "only these options may differ between"),
        (CONFIG + "seed: yes", "seed: it must be a number"),
        (CONFIG.replace("'1'", "3"), "it has config format '3'"),
        (CONFIG + "network: {policy: [100000]}", "less than or equal to 4096"),
        (CONFIG + "network: {symmetric: true}", "has no symmetry"),
        (CONFIG + "network: {local: [8]}", "dames has no windows"),
        (CONFIG + "num_envs: 1e9", "less than or equal to 65536"),
        ("game: !!python/object/apply:os.getcwd []", "could not determine a constructor"),
        ("game: " + "[" * 5000, "nested deeper than the limit"),
        (BOMB, "with aliases expanded"),
        ("game: &loop [*loop]", "with aliases expanded"),
        ("#" * 300_000, "larger than the limit"),
        ("\0\1\2\0\0\0", "not a text file"),
    ],
    ids=lambda value: repr(value[-24:]),
)
def test_a_bad_config_is_refused_with_its_file_and_cause(tmp_path, text, message):
    path = tmp_path / "bad.yaml"
    path.write_text(text, "utf-8")
    with pytest.raises(InputError, match=f"bad.yaml.*{message}"):
        load_config(path)


def test_overrides_reach_nested_keys_and_lists():
    changes = {"ppo.gamma": "0.5", "options.rules": "czech", "opponents.0.noise": "0.1", "seed": 3}
    config = load_config("quickstart", changes)
    assert (config.ppo.gamma, config.options["rules"], config.seed) == (0.5, "czech", 3)
    assert (config.opponents[0].agent, config.opponents[0].noise) == ("random", 0.1)
    with pytest.raises(InputError, match=r"cannot set seed\.x"):
        load_config("quickstart", {"seed.x": "1"})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("evaluate chess random", "unknown game 'chess'"),
        ("evaluate dames random random random", "seats 1 to 2 agents, not 3"),
        ("evaluate dames random --games 0", "games must be a whole number from 1"),
        ("evaluate dames random --seed -1", "seed must be a whole number of at least 0"),
        ("evaluate dames random --option rules", "--option takes key=value"),
        ("evaluate dames random --option position=B:W40:B1", "'40' is not a square"),
        ("evaluate mouse_race random --exact", "mouse_race is not solved"),
        ("evaluate cat_and_mouse random --games 1 --opening-moves 99", "keep deciding the game"),
        ("tournament dames random", "at least 2 agents"),
        ("train quikstart", "did you mean 'quickstart'"),
        ("train quickstart --set totl_steps=1", "did you mean 'total_steps'"),
        ("train quickstart --set device=cuda:63", "finds no 'cuda:63' device"),
    ],
)
@pytest.mark.slow
def test_the_command_line_names_the_cause(command, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    status, out, errors = command(*arguments.split())
    assert (status, out, list(tmp_path.iterdir())) == (2, "", [])
    assert errors.startswith("ludotheque: error: ")
    assert message in errors


def test_a_batch_has_a_size_limit():
    with pytest.raises(InputError, match="num_envs must be a whole number from 1 to 1,048,576"):
        ludotheque.batch("dames", 10**12)


def test_names_stay_plain_text():
    assert format_csv([["=1+1", "a,b", -1.5]]) == '\'=1+1,"a,b",-1.5\n'
    assert format_table(["name"], [["\x1b[2J"]]).splitlines()[1] == r"\x1b[2J"


def test_every_games_options_survive_json():
    for name, options in [("solitaire", {"pegs": "3-9"}), ("dames", {"draw_after": None})]:
        game = ludotheque.game(name, **options)
        assert ludotheque.game(name, **json.loads(json.dumps(game.options))) == game


@pytest.mark.timeout(60)
def test_long_runs_of_spaces_are_read_like_short_ones():
    """A pattern that backtracks over them would take many minutes here."""
    spaces = " " * 250_000
    assert parse_yaml(f"a: 1\t\nb:{spaces}2 \t\n", "text") == {"a": 1, "b": 2}
    assert plain_name(f"a{spaces}1{spaces}2{spaces}B") == f"a1{spaces}2b"
