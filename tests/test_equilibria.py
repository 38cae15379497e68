"""`solve`, `perfect`, hints and reviews with hidden information, against published answers."""

import json

import numpy as np
import pyspiel
import pytest

import ludotheque
from examples.kuhn_poker import Hand, KuhnPoker, apply, begin, deal, resample
from examples.leduc_poker import LeducPoker
from ludotheque.authoring import Bytes, Rules, write_bits
from ludotheque.play.session import hint_for
from ludotheque.review.judge import Judge, judge_warnings, make_judge
from ludotheque.solving import equilibrium, table_files
from tests import test_poker
from tests.reviewed_games import record_of

pytestmark = pytest.mark.slow
KUHN, LEDUC = KuhnPoker(), LeducPoker()


@pytest.mark.parametrize(("game", "value"), [(KUHN, -1 / 18), (LEDUC, -0.085606)])
def test_perfect_is_an_equilibrium_according_to_openspiel(game, value):
    perfect, table = ludotheque.agent("perfect", game), {}
    for theirs in test_poker.tree(game):
        if not theirs.is_terminal() and (key := theirs.information_state_string()) not in table:
            weights = perfect.analyse(game.parse(test_poker.text_of(theirs))).weights
            table[key] = [(action, float(weights[action])) for action in theirs.legal_actions()]
    expected = pyspiel.exploitability(pyspiel.load_game(game.name), table)
    found = ludotheque.exploit(game, perfect)
    assert found.exploitability == pytest.approx(expected, abs=1e-6)
    assert expected <= 0.001
    assert found.seats[0].value == pytest.approx(value, abs=0.002)


@pytest.mark.parametrize("name", ["examples.kuhn_poker:KuhnPoker", "openspiel:kuhn_poker"])
def test_the_command_prints_the_value_and_the_strategy(command, name):
    status, out, _ = command("solve", name, "--json")
    found = json.loads(out)
    assert (status, len(found["strategy"])) == (0, 12)
    assert found["values"] == pytest.approx([-1 / 18, 1 / 18], abs=0.001)
    # Kuhn showed that the first player bets the king three times as often as the jack.
    jack, queen, king = sorted([*each["plays"].values()][1] for each in found["strategy"][:3])
    assert (jack, king) == pytest.approx((0, 3 * queen), abs=0.01)
    assert "-0.0556 for player_0" in command("solve", name)[1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["openspiel:kuhn_poker", "--option", "players=3"], "only in a game for two"),
        (["openspiel:first_sealed_auction", "--option", "max_value=3"], "only in a zero-sum"),
        (["mouse_race", "--option", "players=2"], "too large"),
        (["classic/rps_v2"], "perfect_information"),
        (["openspiel:kuhn_poker", "--pieces", "3"], "keeps no tables"),
    ],
)
def test_other_games_are_refused_with_the_reason(command, arguments, cause):
    status, _, err = command("solve", *arguments)
    assert (status, cause in err) == (2, True), err


def test_the_strategy_is_read_from_the_cache_next_time(monkeypatch):
    first = equilibrium.equilibrium_of(KUHN).strategy
    monkeypatch.setattr(table_files, "_opened", {})
    monkeypatch.delattr(equilibrium, "discounted_cfr")
    equilibrium._solved.cache_clear()
    assert np.array_equal(equilibrium.equilibrium_of(KUHN).strategy, first)


@pytest.mark.parametrize("deal", ["JQ:", "JK:"])
def test_a_hint_values_a_bluff_against_the_equilibrium_whatever_is_hidden(deal):
    """The queen calls a third of the time, and the king always: (2/3 - 2/3 - 2) / 2 is -1."""
    game = KuhnPoker(position=deal)
    hint = hint_for(Judge(make_judge(None, game, False)), game.initial_state(0))
    assert dict(hint.values) == pytest.approx({"pass": -1, "bet": -1}, abs=0.01)
    assert 0 <= hint.mix["bet"] <= 0.34


def test_a_review_blames_a_folded_king_and_not_a_bluff():
    game = KuhnPoker(position="JK:")
    fold, call = game.parse("JK:b").legal_moves()
    review = ludotheque.analyse(record_of(game, ["bet", fold]))
    bluff, folded = review.games[0].moves
    assert (bluff.verdict, bluff.is_costly, review.warnings) == ("good", False, [])
    assert (folded.verdict, folded.best, folded.loss) == ("blunder", call, pytest.approx(3))


def test_a_judge_that_searches_says_what_it_assumes():
    judge = make_judge(None, ludotheque.game("openspiel:kuhn_poker", players=3), False)
    assert "cannot judge a bluff" in judge_warnings(judge)[-1]


def observe_forgetfully(hand: Hand, player: int, out: Bytes) -> None:
    """It shows the first player's card only at the start."""
    is_shown = 1 if player or not hand.turns else 0
    at = write_bits(out, 0, is_shown << hand.cards[player], 3)
    write_bits(out, write_bits(out, at, 1 << hand.turns, 4), hand.bets, 4)


def test_perfect_remembers_what_its_observation_has_dropped():
    class Forgetful(KuhnPoker):
        rules = Rules(Hand, begin, apply, observe_forgetfully, deal=deal, resample=resample)

    assert ludotheque.exploit(Forgetful(), "perfect").exploitability <= 0.001
    report = ludotheque.evaluate(Forgetful(), ["perfect", "random"], 400, keep=400)
    assert not any(  # it never folds a king
        record.agents[0] == "perfect" and last.text().startswith("K") and last.winner != 0
        for record in report.records
        for last, _ in [[*record.positions()][-1]]
    )
