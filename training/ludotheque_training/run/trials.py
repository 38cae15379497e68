"""Evaluation of the learner's policy, on seeds that training never uses."""

from collections.abc import Sequence
from typing import Any

from ludotheque.agents import AgentSpec
from ludotheque.agents.base import Agent
from ludotheque.agents.perfect import solver_for
from ludotheque.agents.policy import PolicyAgent
from ludotheque.agents.searching import searcher
from ludotheque.core.chance import hashed_seed
from ludotheque.core.game import Game
from ludotheque.evaluation.exact import best_response
from ludotheque.evaluation.exam import exam
from ludotheque.evaluation.matches import evaluate
from ludotheque.evaluation.report import Report
from ludotheque.networks.base import TrainedPolicy
from ludotheque_training.run.config import blaming, game_of
from ludotheque_training.run.players import agent_of
from ludotheque_training.run.settings import Config, Trial

UNBEATABLE = "unbeatable"


def _label(trial: Trial, is_solo: bool) -> str:
    settings = trial.model_dump(include={"opening_moves", "search"}, exclude_none=True)
    words = [f"{name}={value}" for name, value in (trial.options | settings).items()]
    return " ".join(["solved" if is_solo else trial.agent, *words])


def _player(game: Game[Any], policy: TrainedPolicy, search: int | str | None = None) -> Agent:
    if search is None:
        return PolicyAgent(game, "policy", policy)
    return searcher(game, f"policy@{search}", policy, str(search))


class Trials:
    """All that the `evaluation` section of `config` asks for."""

    def __init__(self, config: Config) -> None:
        self._config, self._settings, self.game = config, config.evaluation, game_of(config)
        self._opponents = [
            agent_of(config, trial.agent, game_of(config, trial.options))
            for trial in config.evaluation.against
        ]

    def _seed(self, purpose: str) -> int:
        return hashed_seed(f"{self._config.seed} {purpose}")

    def _games(self, purpose: str) -> int:
        return self._settings.final_games if purpose == "final" else self._settings.games

    def _play(
        self, index: int, policy: TrainedPolicy | None, games: int, purpose: str
    ) -> tuple[str, Report]:
        """With no `policy`, every seat plays at random."""
        trial, opponent = self._settings.against[index], self._opponents[index]
        game = opponent.game
        agents: Sequence[AgentSpec] = ["random"]
        if policy:
            agents = [_player(game, policy, trial.search), opponent][: game.players]
        report = evaluate(
            game, agents, games, self._seed(purpose), opening_moves=trial.opening_moves
        )
        return _label(trial, game.solo), report

    def rehearse(self, policy: TrainedPolicy) -> None:
        """Try every setting with `policy`, so that none fails after hours of training."""
        for index, trial in enumerate(self._settings.against):
            with blaming(f"evaluation.against.{index}"):
                # Whether a long opening can be found depends on the game's seed.
                for purpose in ("selection", "final") if trial.opening_moves else ():
                    self._play(index, None, self._games(purpose), purpose)
                self._play(index, policy, min(self.game.players, self._settings.games), "selection")
        if self.has_rating:
            with blaming("evaluation.rating"):
                self.duel(policy, policy, "rehearsal", games=1)
        with blaming("evaluation.exam"):
            self.exam(policy)

    def reports(self, policy: TrainedPolicy, purpose: str) -> dict[str, Report]:
        """Each trial of `policy`, by its label. The `purpose` is `selection` or `final`."""
        indices = range(len(self._opponents))
        return dict(self._play(index, policy, self._games(purpose), purpose) for index in indices)

    def exact_scores(self, policy: TrainedPolicy) -> dict[str, float]:
        """Where the config asks for it: 1 if no line beats `policy`, else 0."""
        if not self._settings.exact:
            return {}
        solver = solver_for(self.game, "evaluation.exact")
        response = best_response(_player(self.game, policy), solver, self._config.seed)
        return {} if response is None else {UNBEATABLE: float(not response.beatable)}

    def exam(self, policy: TrainedPolicy) -> dict[str, float]:
        """Where the config asks for it: the shares of solved positions that `policy` gets right."""
        if not (positions := self._settings.exam.positions):
            return {}
        player = _player(self.game, policy, self._settings.exam.search)
        return exam(self.game, player, positions, seed=0).curves()

    @property
    def has_rating(self) -> bool:
        """Whether policies of this run play each other."""
        return not self.game.solo and self._settings.rating.games != 0

    def duel(
        self, policy: TrainedPolicy, rival: TrainedPolicy, purpose: str, games: int | None = None
    ) -> Report:
        """`policy` against `rival` in all the other seats, on the seeds of this `purpose`."""
        rating = self._settings.rating
        agents = [_player(self.game, each, rating.search) for each in (policy, rival)]
        games = games or rating.games or self._settings.games
        return evaluate(
            self.game, agents, games, self._seed(purpose), opening_moves=rating.opening_moves
        )
