"""Measuring a run's policies on seeds that training never uses, and choosing the one to keep."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple

from ludotheque.agents import AgentSpec
from ludotheque.agents.perfect import solver_for
from ludotheque.agents.policy import PolicyAgent
from ludotheque.attacks.exact import exploitability
from ludotheque.attacks.exploit import attack_by_learning
from ludotheque.core.chance import hashed_seed
from ludotheque.core.game import Game
from ludotheque.evaluation.exact import best_response
from ludotheque.evaluation.exam import exam
from ludotheque.evaluation.matches import evaluate
from ludotheque.evaluation.report import Report
from ludotheque.evaluation.statistics import Z_95
from ludotheque.networks.base import TrainedPolicy
from ludotheque.solving.game_tree import tree_of
from ludotheque.support.errors import InputError
from ludotheque_training.run.config import agent_of, game_of, player_of
from ludotheque_training.run.config_files import blaming
from ludotheque_training.run.settings import Config, Matchup
from ludotheque_training.run.summary import EVALUATION, EXPLOITABILITY, RATING, RETURN, RETURN_LEAD

UNBEATABLE = "unbeatable"
_CHEAP_POSITIONS = 50_000  # in a game whose exploitability is tracked unasked


class Measurement(NamedTuple):
    """A policy's `metrics`, and its mean result against the opponents with a 95% `margin`."""

    metrics: dict[str, float]
    merit: float
    margin: float


def _label(matchup: Matchup, game: Game[Any]) -> str:
    settings = matchup.model_dump(include={"opening_moves", "search"}, exclude_none=True)
    words = [f"{name}={value}" for name, value in (matchup.options | settings).items()]
    return " ".join(["solved" if game.solo else matchup.agent, *words])


def _margin(report: Report) -> float:
    """Half the width of the 95% interval of the first agent's performance."""
    result = report.agents[0]
    if report.distinct_games <= len(report.agents):  # nothing was left to chance
        return 0.0
    if report.ranked_by == "score":
        return Z_95 * math.sqrt(result.score * (1 - result.score) / report.games)
    return (result.return_interval[1] - result.return_interval[0]) / 2


class Evaluator:
    """It measures policies in all the ways that the `evaluation` section of `config` asks for."""

    def __init__(self, config: Config) -> None:
        self.config, self.settings, self.game = config, config.evaluation, game_of(config)
        self._opponents = [
            agent_of(config, matchup.agent, game_of(config, matchup.options))
            for matchup in config.evaluation.against
        ]

    def _seed(self, purpose: str) -> int:
        return hashed_seed(f"{self.config.seed} {purpose}")

    def _games(self, purpose: str) -> int:
        return self.settings.final_games if purpose == "final" else self.settings.games

    def _play(self, index: int, policy: TrainedPolicy | None, games: int, purpose: str) -> Report:
        """Play one entry of `evaluation.against`. With no `policy`, every seat plays at random."""
        matchup, opponent = self.settings.against[index], self._opponents[index]
        game = opponent.game
        agents: Sequence[AgentSpec] = ["random"]
        if policy:
            # The config asks for these options, so the match need not warn that they differ.
            fitted = replace(policy, options=game.changed_options()) if matchup.options else policy
            player = player_of(self.config, game, fitted, matchup.search)
            agents = [player, opponent][: game.players]
        seed = self._seed(purpose)
        report = evaluate(game, agents, games, seed, opening_moves=matchup.opening_moves)
        is_one_game_repeated = game.solo and report.distinct_games == 1 < games
        return self._play(index, policy, 1, purpose) if is_one_game_repeated else report

    def dry_run(self, policy: TrainedPolicy) -> None:
        """Try every setting with `policy`, so that none fails after hours of training."""
        for index, matchup in enumerate(self.settings.against):
            with blaming(f"evaluation.against.{index}"):
                # Whether a long opening can be found depends on the game's seed.
                for purpose in ("selection", "final") if matchup.opening_moves else ():
                    self._play(index, None, self._games(purpose), purpose)
                self._play(index, policy, min(self.game.players, self.settings.games), "selection")
        if self.has_rating:
            with blaming("evaluation.rating"):
                self.head_to_head(policy, policy, "dry run", games=1)
        with blaming("evaluation.exam"):
            self._exam(policy)
        if self.has_exact_exploitability:
            with blaming("evaluation.exploitability"):
                self.exploitability(policy, "dry run")

    def reports(self, policy: TrainedPolicy, purpose: str) -> dict[str, Report]:
        """Play `policy` against each opponent. The `purpose` is `selection` or `final`."""
        return {
            _label(matchup, self.game): self._play(index, policy, self._games(purpose), purpose)
            for index, matchup in enumerate(self.settings.against)
        }

    def exact_scores(self, policy: TrainedPolicy) -> dict[str, float]:
        """Score 1 if no line beats `policy` and 0 if one does, where the config asks for it."""
        if not self.settings.exact:
            return {}
        solver = solver_for(self.game, "evaluation.exact")
        player = PolicyAgent(self.game, "policy", policy)
        response = best_response(player, solver, self.config.seed)
        return {} if response is None else {UNBEATABLE: float(not response.beatable)}

    def _exam(self, policy: TrainedPolicy) -> dict[str, float]:
        """Give the shares of solved positions that `policy` gets right, if the config asks."""
        if not (positions := self.settings.exam.positions):
            return {}
        player = player_of(self.config, self.game, policy, self.settings.exam.search)
        return exam(self.game, player, positions, seed=0).curves()

    @cached_property
    def has_exact_exploitability(self) -> bool:
        """Whether the run tracks the exact exploitability."""
        settings = self.settings
        if settings.attack_minutes:
            return False
        if settings.exploitability != "auto" or settings.keep == "least_exploitable":
            return bool(settings.exploitability) or settings.keep == "least_exploitable"
        try:
            tree_of(self.game, _CHEAP_POSITIONS)
        except InputError:  # it is too large, or its positions cannot be listed
            return False
        return True

    def exploitability(self, policy: TrainedPolicy, purpose: str) -> float | None:
        """The mean gain of a best response to `policy`, exact or learnt, if the run tracks it."""
        game, minutes = self.game, self.settings.attack_minutes
        if not (minutes or self.has_exact_exploitability):
            return None
        player, seed = player_of(self.config, game, policy), self._seed(f"attack {purpose}")
        if not minutes:
            return exploitability(player)
        attack = attack_by_learning(player, None, minutes, seed, progress=False)
        if attack.is_partial:
            raise KeyboardInterrupt
        if game.type.is_zero_sum:
            return attack.value
        own = evaluate(game, [player], self.settings.final_games, seed)
        return attack.value - fmean(result.mean_return for result in own.agents)

    def measure(self, policy: TrainedPolicy) -> Measurement:
        """Evaluate `policy`. Its merit is its mean score, or with payoffs its mean return."""
        reports, exact = self.reports(policy, "selection"), self.exact_scores(policy)
        results = {label: report.agents[0] for label, report in reports.items()}
        scores = {label: result.score for label, result in results.items()}
        row = {EVALUATION + key: it for key, it in (scores | exact | self._exam(policy)).items()}
        if self.game.type.has_payoffs:
            row |= {RETURN + label: result.mean_return for label, result in results.items()}
        if (gain := self.exploitability(policy, "selection")) is not None:
            row[EXPLOITABILITY] = gain
        figures = [result.performance for result in results.values()] + list(exact.values())
        margin = math.hypot(*map(_margin, reports.values())) / len(figures)
        return Measurement(row, fmean(figures), margin)

    @property
    def has_rating(self) -> bool:
        """Whether policies of this run play each other, which ranks them only if zero-sum."""
        return self.game.type.is_zero_sum and self.settings.rating.games != 0

    def head_to_head(
        self, policy: TrainedPolicy, rival: TrainedPolicy, purpose: str, games: int | None = None
    ) -> Report:
        """Play `policy` against `rival` in all the other seats, on the seeds of this `purpose`."""
        rating = self.settings.rating
        agents = [player_of(self.config, self.game, it, rating.search) for it in (policy, rival)]
        games = games or rating.games or self.settings.games
        return evaluate(
            self.game, agents, games, self._seed(purpose), opening_moves=rating.opening_moves
        )


def elo_lead(score: float, games: int, players: int) -> float:
    """The lead in Elo over each other player, for this `score` in so many independent `games`.

    One more game, which the `players` share equally, keeps a clean sweep finite.
    """
    share = (score * games + 1 / players) / (games + 1)
    return 400 * math.log10((players - 1) * share / (1 - share))


def _clear_sign(difference: float, margin: float) -> int:
    """The sign of a `difference`, or 0 if it lies within the `margin` that luck can explain."""
    return (difference > margin) - (difference < -margin)


@dataclass
class Selection:
    """The `policy` that a run keeps, with its `rating` if the run has that curve.

    Each new policy replaces it, unless there is good evidence that the new one is worse at what the
    run trains for.
    """

    evaluator: Evaluator
    policy: TrainedPolicy | None = None
    rating: float | None = 0.0
    _measurement: Measurement | None = None

    def offer(self, policy: TrainedPolicy, steps: int) -> tuple[bool, dict[str, float]]:
        """Evaluate the `policy` of these `steps`. Say whether it is kept, and give its metrics."""
        evaluator, measurement = self.evaluator, self.evaluator.measure(policy)
        row, match = dict(measurement.metrics), None
        if self.policy and evaluator.has_rating:
            match = evaluator.head_to_head(policy, self.policy, f"duel {steps}")
        if evaluator.has_rating and self.rating is not None:
            row |= self._rating_metrics(self.rating, match)
        is_kept = not self.policy or not self._is_worse(measurement, match)
        if is_kept:
            self.policy, self._measurement = policy, measurement
            self.rating = row.get(RATING, self.rating)
        return is_kept, row

    def _rating_metrics(self, rating: float, match: Report | None) -> dict[str, float]:
        if self.evaluator.game.type.has_payoffs:
            return {RETURN_LEAD: match.agents[0].mean_return} if match else {}
        if match:
            rating += elo_lead(match.agents[0].score, match.independent_games, len(match.agents))
        return {RATING: rating}

    def _is_worse(self, new: Measurement, match: Report | None) -> bool:
        evaluator, config = self.evaluator, self.evaluator.config
        kind, keep = evaluator.game.type, config.evaluation.keep
        if keep == "last":
            return False
        assert self.policy
        kept = self._measurement = self._measurement or evaluator.measure(self.policy)
        is_self_play = kind.players > 1 and not config.has_fixed_opponents
        seeks_equilibrium = is_self_play and kind.has_secrets
        if keep == "least_exploitable" or (
            seeks_equilibrium and evaluator.has_exact_exploitability
        ):
            return new.metrics[EXPLOITABILITY] > kept.metrics[EXPLOITABILITY]
        if seeks_equilibrium:  # beating another policy does not make one less exploitable
            return False
        by_opponents = _clear_sign(new.merit - kept.merit, math.hypot(new.margin, kept.margin))
        if match is None:
            return by_opponents < 0
        even = 0.0 if kind.has_payoffs else 1 / kind.players
        by_match = _clear_sign(match.agents[0].performance - even, _margin(match))
        if config.evaluation.exact or not config.has_self_play:
            return (by_opponents or by_match) < 0
        return (by_match if is_self_play else by_match + by_opponents) < 0
