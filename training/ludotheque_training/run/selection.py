"""Choosing the policy that a run keeps. The last need not be the best, since a run can collapse."""

import math
from statistics import fmean
from typing import NamedTuple

from ludotheque.networks.base import TrainedPolicy
from ludotheque_training.run.evaluator import Evaluator
from ludotheque_training.run.folder import Progress
from ludotheque_training.run.summary import EVALUATION, EXPLOITABILITY, RATING, RETURN, RETURN_LEAD


class Measurement(NamedTuple):
    """A policy's `metrics`, the `merit` that ranks it, and the `margin` that luck can explain."""

    metrics: dict[str, float]
    merit: float
    margin: float


def measure(evaluator: Evaluator, policy: TrainedPolicy) -> Measurement:
    """Evaluate `policy`. Its merit is its mean score, or its mean return if there are payoffs.

    A run that keeps the least exploitable policy takes the exploitability, negated.
    """
    reports = evaluator.reports(policy, "selection")
    results = {label: report.agents[0] for label, report in reports.items()}
    scores = {label: result.score for label, result in results.items()}
    scores |= evaluator.exact_scores(policy)
    row = {EVALUATION + label: score for label, score in (scores | evaluator.exam(policy)).items()}
    if evaluator.game.type.has_payoffs:
        row |= {RETURN + label: result.mean_return for label, result in results.items()}
        merit = fmean(result.mean_return for result in results.values())
        widths = [high - low for low, high in (each.return_interval for each in results.values())]
        margin = math.hypot(*widths) / len(widths) / 2  # half the interval of that mean
    else:
        merit = fmean(scores.values())
        margin = 1 / math.sqrt(sum(report.games for report in reports.values()))
    if (exploitability := evaluator.exploitability(policy)) is not None:
        row[EXPLOITABILITY] = exploitability
        if evaluator.settings.keep == "least_exploitable":
            merit, margin = -exploitability, 0.0
    return Measurement(row, merit, margin)


def elo_lead(score: float, games: int, players: int) -> float:
    """The lead in Elo over each other player, for this `score` in so many independent `games`.

    One more game, which the `players` share equally, keeps a clean sweep finite.
    """
    share = (score * games + 1 / players) / (games + 1)
    return 400 * math.log10((players - 1) * share / (1 - share))


def _lead(evaluator: Evaluator, policy: TrainedPolicy, rival: TrainedPolicy, purpose: str) -> float:
    """Play the two against each other. The lead is in Elo, or with payoffs the mean return."""
    report = evaluator.head_to_head(policy, rival, purpose)
    if evaluator.game.type.has_payoffs:
        return report.agents[0].mean_return
    return elo_lead(report.agents[0].score, report.independent_games, len(report.agents))


def select(
    evaluator: Evaluator, policy: TrainedPolicy, kept: TrainedPolicy | None, progress: Progress
) -> tuple[bool, dict[str, float]]:
    """Say whether `policy` replaces the `kept` one, and give its metrics. Update `progress` if so.

    The merit decides. Where the two merits are within the margin, as when both policies always
    win, a match between the two decides.
    """
    row, merit, margin = measure(evaluator, policy)
    keep = evaluator.settings.keep
    is_better = kept is None or keep == "last" or merit >= progress.best_score
    if evaluator.has_rating and progress.best_rating is not None:
        lead = 0.0
        if kept:
            lead = _lead(evaluator, policy, kept, f"duel {progress.steps}")
            if keep == "best" and abs(merit - progress.best_score) <= margin:
                is_better = lead >= 0
                if is_better:  # the luck that picked it would push the rating up for ever
                    lead = _lead(evaluator, policy, kept, f"rating {progress.steps}")
        if not evaluator.game.type.has_payoffs:
            row[RATING] = progress.best_rating + lead
        elif kept:
            row[RETURN_LEAD] = lead
    if is_better:
        progress.best_score, progress.best_steps = merit, progress.steps
        progress.best_rating = row.get(RATING, progress.best_rating)
    return is_better, row
