"""The shipped masters: each comes from a config, and plays far above the references."""

import pytest

import ludotheque
from ludotheque import InputError
from ludotheque.agents.entrants import agent_warnings
from ludotheque.agents.policy import MASTERS_FOLDER
from ludotheque.networks.policy import Policy
from ludotheque.support.files import shipped_configs
from ludotheque_training.run.config import game_of, load_config

FILES = sorted(MASTERS_FOLDER.glob("*.safetensors"))


def test_each_is_its_configs_network_and_together_they_are_small():
    configs = {name for name in shipped_configs() if name.startswith("master_")}
    assert {f"master_{path.stem}" for path in FILES} == configs
    assert sum(path.stat().st_size for path in FILES) < 8_000_000
    for path in FILES:
        config, policy = load_config(f"master_{path.stem}"), Policy.load(path)
        assert ludotheque.agent("master", game_of(config)).policy.sha256 == policy.sha256
        assert [len(bias) for _, bias in policy.trunk] == config.alphazero.trunk


def test_the_star_masters_know_both_rules_for_winning():
    for rule in ("all", "filled"):
        game = ludotheque.game("chinese_checkers", win_rule=rule)
        assert agent_warnings(game, [ludotheque.agent("master", game)]) == []


@pytest.mark.parametrize("name", ["quickstart_alphazero", "small_star"])
def test_the_other_configs_load(name):
    assert load_config(name).algorithm == "alphazero"


@pytest.mark.parametrize("rules", ["leaflet", "american", "czech"])
def test_alone_it_beats_the_baseline(rules):
    report = ludotheque.evaluate(ludotheque.game("dames", rules=rules), ["master", "baseline"], 200)
    assert report.agents[0].interval[0] > 0.6


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options", "opponent", "games"),
    [
        *(
            ("chinese_checkers", {"players": n, "win_rule": "filled"}, "baseline", 60)
            for n in range(2, 7)
        ),
        ("mouse_race", {"players": 2}, "heuristic", 4000),
        ("mouse_race", {"players": 3}, "heuristic", 2400),
        ("mouse_race", {"players": 4}, "heuristic", 2400),
    ],
)
def test_with_a_search_it_wins_more_than_its_share(name, options, opponent, games):
    game = ludotheque.game(name, **options)
    report = ludotheque.evaluate(game, ["master@200", opponent], games)
    assert report.agents[0].interval[0] > 1 / game.players


@pytest.mark.slow
def test_its_search_reads_the_table_of_endings():
    """First Position is a win in 61, far beyond what fifty positions could see."""
    game = ludotheque.game("dames", rules="american")
    state, agent = game.parse("W:WK19,K23:B12,K28"), ludotheque.agent("master@50", game)
    assert agent.analyse(state).value == 1
    moves = 0
    while not state.is_over:
        state.apply(agent.act(state))
        moves += not state.mid_move
    assert (state.winner, moves) == (1, 61)


def test_in_a_solved_game_it_is_perfect_and_elsewhere_it_says_so():
    game = ludotheque.game("cat_and_mouse")
    for spec in ("master", "master@10"):
        assert ludotheque.exam(game, spec, positions=50).score == 1
    with pytest.raises(InputError, match="no master is shipped"):
        ludotheque.agent("master", ludotheque.game("chinese_checkers", pegs=6))
