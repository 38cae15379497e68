"""Evaluation of the learner's policy, on seeds that training never uses."""

from collections.abc import Sequence
from typing import Any

from ludotheque.agents import AgentSpec
from ludotheque.agents.base import Agent
from ludotheque.agents.perfect import solver_for
from ludotheque.agents.policy import PolicyAgent
from ludotheque.attacks.best_response import gains_against
from ludotheque.attacks.game_tree import tree_of
from ludotheque.attacks.strategies import strategy_of
from ludotheque.core.chance import hashed_seed
from ludotheque.core.game import Game
from ludotheque.evaluation.exact import best_response
from ludotheque.evaluation.exam import exam
from ludotheque.evaluation.matches import evaluate
from ludotheque.evaluation.report import Report
from ludotheque.networks.base import TrainedPolicy
from ludotheque_training.run.config import game_of
from ludotheque_training.run.config_errors import blaming
from ludotheque_training.run.players import agent_of, player_of
from ludotheque_training.run.settings import Config, Matchup

UNBEATABLE = "unbeatable"


def _label(matchup: Matchup, game: Game[Any]) -> str:
    settings = matchup.model_dump(include={"opening_moves", "search"}, exclude_none=True)
    words = [f"{name}={value}" for name, value in (matchup.options | settings).items()]
    return " ".join(["solved" if game.solo else matchup.agent, *words])


class Evaluator:
    """It measures policies in all the ways that the `evaluation` section of `config` asks for."""

    def __init__(self, config: Config) -> None:
        self._config, self.settings, self.game = config, config.evaluation, game_of(config)
        self._opponents = [
            agent_of(config, matchup.agent, game_of(config, matchup.options))
            for matchup in config.evaluation.against
        ]

    def _seed(self, purpose: str) -> int:
        return hashed_seed(f"{self._config.seed} {purpose}")

    def _games(self, purpose: str) -> int:
        return self.settings.final_games if purpose == "final" else self.settings.games

    def _player(
        self, game: Game[Any], policy: TrainedPolicy, search: int | str | None = None
    ) -> Agent:
        return player_of(game, policy, search, self.settings.sample)

    def _play(
        self, index: int, policy: TrainedPolicy | None, games: int, purpose: str
    ) -> tuple[str, Report]:
        """Play one entry of `evaluation.against`. With no `policy`, every seat plays at random."""
        matchup, opponent = self.settings.against[index], self._opponents[index]
        game = opponent.game
        agents: Sequence[AgentSpec] = ["random"]
        if policy:
            agents = [self._player(game, policy, matchup.search), opponent][: game.players]
        report = evaluate(
            game, agents, games, self._seed(purpose), opening_moves=matchup.opening_moves
        )
        return _label(matchup, game), report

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
            self.exam(policy)
        with blaming("evaluation.exploitability"):
            self.exploitability(policy)

    def reports(self, policy: TrainedPolicy, purpose: str) -> dict[str, Report]:
        """Play `policy` against each opponent. The `purpose` is `selection` or `final`."""
        indices = range(len(self._opponents))
        return dict(self._play(index, policy, self._games(purpose), purpose) for index in indices)

    def exact_scores(self, policy: TrainedPolicy) -> dict[str, float]:
        """Score 1 if no line beats `policy` and 0 if one does, where the config asks for it."""
        if not self.settings.exact:
            return {}
        solver = solver_for(self.game, "evaluation.exact")
        player = PolicyAgent(self.game, "policy", policy)
        response = best_response(player, solver, self._config.seed)
        return {} if response is None else {UNBEATABLE: float(not response.beatable)}

    def exam(self, policy: TrainedPolicy) -> dict[str, float]:
        """Give the shares of solved positions that `policy` gets right, if the config asks."""
        if not (positions := self.settings.exam.positions):
            return {}
        player = self._player(self.game, policy, self.settings.exam.search)
        return exam(self.game, player, positions, seed=0).curves()

    def exploitability(self, policy: TrainedPolicy) -> float | None:
        """The mean gain of a best response to `policy`, over the seats, if the config asks."""
        if not (self.settings.exploitability or self.settings.keep == "least_exploitable"):
            return None
        tree = tree_of(self.game)
        strategy = strategy_of(tree, self._player(self.game, policy)).chances
        return gains_against(tree, strategy).nash_conv / self.game.players

    @property
    def has_rating(self) -> bool:
        """Whether policies of this run play each other, which ranks them only if zero-sum."""
        return self.game.type.is_zero_sum and self.settings.rating.games != 0

    def head_to_head(
        self, policy: TrainedPolicy, rival: TrainedPolicy, purpose: str, games: int | None = None
    ) -> Report:
        """Play `policy` against `rival` in all the other seats, on the seeds of this `purpose`."""
        rating = self.settings.rating
        agents = [self._player(self.game, each, rating.search) for each in (policy, rival)]
        games = games or rating.games or self.settings.games
        return evaluate(
            self.game, agents, games, self._seed(purpose), opening_moves=rating.opening_moves
        )
