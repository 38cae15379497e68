"""The three methods of attack. Each gives the fields of the report that it decides."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ludotheque.agents.base import Agent, search_text
from ludotheque.attacks.best_response import gains_against
from ludotheque.attacks.game_tree import tree_of
from ludotheque.attacks.leaks import worst_leaks
from ludotheque.attacks.playing import Outcome, play_attack
from ludotheque.attacks.report import SeatGain
from ludotheque.attacks.search_attacker import SearchAttacker
from ludotheque.attacks.strategies import ResponseAgent, strategy_of
from ludotheque.core.chance import hashed_seed
from ludotheque.support.errors import import_extra

USUAL_STARTS = 100
# With chance it takes many games to tell a gain from luck. A search makes each far dearer.
_GAMES_OF_CHANCE, _SEARCHED_GAMES_OF_CHANCE = 40_000, 4000
_MARKS = (100, 200, 500, 1000, 2000, 5000, 10_000, 20_000, 50_000, 100_000)

Findings = dict[str, Any]
Advance = Callable[[int], object]


def _findings_of(attacker: Agent, outcome: Outcome) -> Findings:
    findings = outcome._asdict() | {"attacker": attacker.name, "starts": outcome.games}
    del findings["games"]
    return findings


def by_best_response(
    victim: Agent, starts: int | None, queries: int, seed: int, advance: Advance
) -> Findings:
    """Compute a best response for each seat, and let it play so many `starts` for the records."""
    game, tree = victim.game, tree_of(victim.game)
    strategy = strategy_of(tree, victim, queries, seed, advance)
    gains = gains_against(tree, strategy.chances)
    attacker, value = ResponseAgent(tree, gains.responses), float(gains.best_values.mean())
    outcome = Outcome(0, value, (value, value), 0, 0, [], [])
    if not game.solo:
        outcome = play_attack(attacker, victim, starts or USUAL_STARTS, seed, opening_moves=0)
    interval, warnings = (value, value), []
    if strategy.tries:
        interval = min(outcome.interval[0], value), max(outcome.interval[1], value)
        warnings.append(
            f"{victim.name} is not deterministic, so its action probabilities were estimated from "
            f"{strategy.tries:,} answers in each state; that noise inflates the exploitability"
        )
    if game.type.has_secrets and not strategy.is_mixed:
        advice = "; with --sample, it samples its actions" if victim.policy else ""
        warnings.append(
            f"{victim.name} is deterministic, which is easy to exploit in a game with hidden "
            f"information{advice}"
        )
    seats = zip(gains.values.tolist(), gains.best_values.tolist(), strict=True)
    return _findings_of(attacker, outcome) | {
        "value": value,
        "interval": interval,
        "queries": strategy.queries,
        "warnings": warnings,
        "exploitability": gains.nash_conv / game.players,
        "nash_conv": gains.nash_conv,
        "seats": [SeatGain(own, best, max(best - own, 0.0)) for own, best in seats],
        "leaks": worst_leaks(tree, strategy.chances, gains),
    }


def by_search(
    victim: Agent, starts: int | None, queries: int, seed: int, advance: Advance
) -> Findings:
    """Search for a win from each of so many `starts`, with so many `queries` for each."""
    attacker = SearchAttacker(victim, queries, advance)

    def attack() -> Outcome:
        outcome = play_attack(attacker, victim, starts or USUAL_STARTS, seed, opening_moves=None)
        attacker.check_plans(seed)
        return outcome

    try:
        outcome = attack()
    except KeyboardInterrupt:  # the same match again, with the lines that were found by then
        attacker.was_interrupted = True
        outcome = attack()
    wins, warnings = [plan for plan in attacker.plans if plan.wins], []
    if attacker.broken_lines:
        warnings.append(
            f"{attacker.broken_lines:,} winning lines failed when they were replayed, and do not "
            f"count: {victim.name} uses random numbers or a memory that the match does not control"
        )
    if attacker.was_interrupted:
        warnings.append(
            "the attacker's search was interrupted, so it played some games with no prepared "
            "line; they count, and the agent may look safer than it is"
        )
    marks = [*(mark for mark in _MARKS if mark < queries), queries]
    return _findings_of(attacker, outcome) | {
        "queries": sum(plan.queries for plan in attacker.plans),
        "warnings": warnings + [each for each in outcome.warnings if "distinct" in each],
        "beaten_within": {m: sum(plan.queries_to_win <= m for plan in wins) for m in marks},
        "stalled": sum(plan.stalling is not None for plan in attacker.plans),
        "on_other_seeds": float(np.mean([plan.other_seeds for plan in wins])) if wins else None,
        "is_partial": attacker.was_interrupted,
    }


def _games_for(attacker: Agent) -> int:
    if not attacker.game.type.has_chance_or_secrets:
        return USUAL_STARTS
    return _SEARCHED_GAMES_OF_CHANCE if search_text(attacker) else _GAMES_OF_CHANCE


def by_learning(
    victim: Agent, starts: int | None, minutes: float, seed: int, advance: Advance
) -> Findings:
    """Train an attacker for so many `minutes`, and score it in so many `starts` of fresh seeds."""
    training = import_extra("ludotheque_training.attackers", "train")
    trained = training.train_attackers(victim, minutes, seed, advance)
    attacker, *others = trained.attackers
    if others:  # the games that pick one are not those that score it
        games = min(map(_games_for, trained.attackers)) // 2
        trial_seed = hashed_seed(("selection", seed))
        attacker = max(
            trained.attackers,
            key=lambda each: play_attack(each, victim, games, trial_seed, None, keep=0).value,
        )
    outcome = play_attack(attacker, victim, starts or _games_for(attacker), seed, None)
    cut_short = ["the training was interrupted"] if trained.was_interrupted else []
    return _findings_of(attacker, outcome) | {
        "queries": trained.steps,
        "warnings": cut_short + outcome.warnings,
        "is_partial": trained.was_interrupted,
    }
