"""Evaluation of the learner against fixed agents, on seeds that training never uses."""

from ludotheque.agents import AgentSpec
from ludotheque.agents.perfect import solver_for
from ludotheque.agents.policy import PolicyAgent
from ludotheque.evaluation.exact import best_response
from ludotheque.evaluation.matches import evaluate
from ludotheque.evaluation.report import Report
from ludotheque.networks.base import TrainedPolicy
from ludotheque_training.run.config import game_of
from ludotheque_training.run.settings import Config, Trial

UNBEATABLE = "unbeatable"


def _label(trial: Trial, is_solo: bool) -> str:
    options = [f"{name}={value}" for name, value in trial.options.items()]
    if trial.opening_moves is not None:
        options.append(f"opening_moves={trial.opening_moves}")
    return " ".join(["solved" if is_solo else trial.agent, *options])


def play_trials(config: Config, policy: TrainedPolicy, games: int, seed: int) -> dict[str, Report]:
    reports = {}
    for trial in config.evaluation.against:
        game = game_of(config, trial.options)
        learner = PolicyAgent(game, "policy", policy)
        agents: list[AgentSpec] = [learner] if game.solo else [learner, trial.agent]
        reports[_label(trial, game.solo)] = evaluate(
            game,
            agents,
            games,
            seed,
            opening_moves=trial.opening_moves,
        )
    return reports


def exact_scores(config: Config, policy: TrainedPolicy) -> dict[str, float]:
    """Where the config asks for it: 1 if no line beats the policy, else 0."""
    if not config.evaluation.exact:
        return {}
    game = game_of(config)
    solver = solver_for(game, "evaluation.exact")
    response = best_response(PolicyAgent(game, "policy", policy), solver, config.seed)
    return {} if response is None else {UNBEATABLE: float(not response.beatable)}
