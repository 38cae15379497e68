import pytest

import ludotheque
from ludotheque.agents.policy import BASELINES_FOLDER
from ludotheque.networks.policy import Policy
from tests.baseline_targets import TARGETS, game_of, measure, median_turns_to_win


@pytest.mark.parametrize("name", TARGETS)
@pytest.mark.slow
def test_a_baseline_meets_its_targets(name):
    """On a quarter of the games. A target of an equal share must be beaten beyond doubt."""
    game = game_of(name)
    loaded = ludotheque.agent("baseline", game).policy
    assert loaded.to_bytes() == Policy.load(BASELINES_FOLDER / f"{name}.safetensors").to_bytes()
    for target in TARGETS[name]:
        if target.score is not None:
            result = measure(name, target, max(target.games // 4, 1)).agents[0]
            is_equal_share = target.opponent and target.score == 1 / game.players
            reached = result.interval[0] if is_equal_share else result.score
            assert reached >= target.score, target.what


@pytest.mark.parametrize("players", range(2, 7))
def test_chinese_checkers_has_a_baseline_under_the_leaflets_win_rule(players):
    game = ludotheque.game("chinese_checkers", players=players)
    agent, state = ludotheque.agent("baseline", game), game.initial_state(0)
    assert type(game)(**agent.policy.options).players == players
    assert agent.act(state) in state.legal_actions()


def test_no_line_beats_the_baselines_cats():
    report = ludotheque.evaluate("cat_and_mouse", ["baseline", "random"], 2, exact=True)
    assert not report.agents[0].best_response.beatable


def test_the_baseline_wins_chinese_checkers_quickly():
    assert median_turns_to_win(200, opening_moves=0) <= 38


def test_the_baselines_are_small():
    assert 0 < sum(path.stat().st_size for path in BASELINES_FOLDER.iterdir()) < 10_000_000


def test_a_game_without_a_baseline_says_so():
    with pytest.raises(ludotheque.InputError, match="no baseline is shipped"):
        ludotheque.agent("baseline", ludotheque.game("chinese_checkers", pegs=3))
