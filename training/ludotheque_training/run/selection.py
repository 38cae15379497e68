"""Keeping the best policy, not the last: a run can collapse late."""

import math
from statistics import fmean

from ludotheque.evaluation.report import Report
from ludotheque.networks.base import TrainedPolicy
from ludotheque_training.run.folder import Progress
from ludotheque_training.run.summary import EVALUATION, RATING
from ludotheque_training.run.trials import Trials


def _score(report: Report) -> float:
    score = report.agents[0].score
    assert score is not None
    return score


def elo_lead(score: float, games: int, players: int) -> float:
    """For this `score` in so many distinct `games` of so many `players`, over each of the others.

    One more game, shared equally, keeps a clean sweep finite.
    """
    share = (score * games + 1 / players) / (games + 1)
    return 400 * math.log10((players - 1) * share / (1 - share))


def _lead(duel: Report) -> float:
    return elo_lead(_score(duel), duel.distinct_games, len(duel.agents))


def judge(
    trials: Trials, policy: TrainedPolicy, best: TrainedPolicy | None, progress: Progress
) -> tuple[bool, dict[str, float]]:
    """Whether `policy` replaces `best`, and its metrics. If it does, `progress` is told.

    The mean score in the `trials` decides. Where that is within chance of the best's, as when both
    always win, a match between the two does.
    """
    reports = trials.reports(policy, "selection")
    scores = {label: _score(report) for label, report in reports.items()}
    scores |= trials.exact_scores(policy)
    row = {EVALUATION + label: score for label, score in (scores | trials.exam(policy)).items()}
    mean = fmean(scores.values())
    is_better = mean >= progress.best_score
    if trials.has_rating and progress.best_rating is not None:
        lead = 0.0
        if best:
            lead = _lead(trials.duel(policy, best, f"duel {progress.steps}"))
            chance = 1 / math.sqrt(sum(report.games for report in reports.values()))
            if abs(mean - progress.best_score) <= chance:
                is_better = lead >= 0
                if is_better:  # luck that picked it would push the rating up for ever
                    lead = _lead(trials.duel(policy, best, f"rating {progress.steps}"))
        row[RATING] = progress.best_rating + lead
    if is_better:
        progress.best_score, progress.best_steps = mean, progress.steps
        progress.best_rating = row.get(RATING, progress.best_rating)
    return is_better, row
