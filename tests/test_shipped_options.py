"""`baseline` and `master` play sensibly under options that they were not trained with."""

import pytest

import ludotheque
from ludotheque.agents import policy
from ludotheque.agents.policy import BASELINES_FOLDER
from ludotheque.networks.policy import Policy
from tests.support import for_variants, random_states

RULES = ["leaflet", "american", "czech"]


def moves_of(game, agents, games):
    report = ludotheque.evaluate(game, agents, games, keep=games)
    return sorted(each.moves for each in report.records)


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("agent", ["baseline", "master"])
def test_the_right_to_resign_changes_none_of_its_moves(agent, rules):
    usual, resigning = (
        ludotheque.game("dames", rules=rules, allow_resign=it) for it in (False, True)
    )
    players = [ludotheque.agent(agent, game) for game in (usual, resigning)]
    for state in random_states(usual, 0):
        if not state.is_over:
            assert players[0].act(usual.parse(state.text())) == players[1].act(
                resigning.parse(state.text())
            )


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["baseline@20:gumbel", "master@20:gumbel", "master@20:alphabeta"])
def test_a_search_that_it_guides_does_not_resign(agent):
    game = ludotheque.game("dames", allow_resign=True)
    games = moves_of(game, [agent], 10)
    assert [moves for moves in games if "resign" in moves] == []


@pytest.mark.parametrize("huffing", [True, False])
@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("agent", ["baseline", "master"])
def test_it_beats_the_heuristic_with_or_without_huffing(agent, rules, huffing):
    game = ludotheque.game("dames", rules=rules, huffing=huffing)
    assert ludotheque.evaluate(game, [agent, "heuristic"], 600).agents[0].interval[0] > 0.5


@pytest.mark.parametrize(
    ("options", "file"),
    [
        ({"huffing": False}, "dames"),
        ({"rules": "czech"}, "dames"),
        ({"rules": "czech", "huffing": True}, "dames"),
        ({"rules": "american", "draw_after": None}, "dames_american"),
    ],
)
def test_the_baseline_is_the_released_one_where_that_played_well(options, file):
    game, path = ludotheque.game("dames", **options), BASELINES_FOLDER / f"{file}.safetensors"
    assert moves_of(game, ["baseline", "random"], 6) == moves_of(game, [path, "random"], 6)


@pytest.mark.parametrize(
    ("options", "file"),
    [
        ({"huffing": False}, "dames"),
        ({"rules": "czech", "huffing": True}, "dames"),
        ({"rules": "czech", "draw_after": 30}, "dames_czech"),
        ({"rules": "american", "huffing": True, "draw_after": 30}, "dames_american_huffing"),
    ],
)
def test_the_master_is_one_that_knows_how_the_kings_move(options, file):
    chosen = ludotheque.agent("master", ludotheque.game("dames", **options)).policy
    assert chosen.sha256 == Policy.load(policy.MASTERS_FOLDER / f"{file}.safetensors").sha256


@for_variants(lambda name: name == "dames")
def test_an_unused_action_is_never_legal(name, options):
    game = ludotheque.game(name, **options)
    legal = {
        it
        for seed in range(3)
        for state in random_states(game, seed)
        for it in state.legal_actions()
    }
    assert not legal & set(game.unused_actions)
