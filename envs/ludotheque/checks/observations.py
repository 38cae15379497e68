"""Checks of the observations."""

from ludotheque.checks.episodes import fingerprint
from ludotheque.checks.trial import Trial


def in_space(trial: Trial) -> None:
    space_of = trial.driver.observation_space
    for episode in trial.episodes:
        for step, turn in enumerate(episode.turns):
            if not space_of(turn.agent).contains(turn.observation):
                raise episode.failure(f"the observation of {turn.agent} is outside its space", step)
    for episode, step, driver in trial.positions():
        for agent, observation in driver.bystanders_observations().items():
            if not space_of(agent).contains(observation):
                problem = f"the observation of {agent}, who is not to act, is outside its space"
                raise episode.failure(problem, step)


def not_overwritten(trial: Trial) -> None:
    for episode in trial.episodes:
        for step, (then, now) in enumerate(zip(episode.turns, episode.handed_out, strict=True)):
            if fingerprint(then) != fingerprint(now):
                raise episode.failure(
                    f"the observation or mask handed out after {step} actions was changed "
                    "by a later step or reset"
                )
