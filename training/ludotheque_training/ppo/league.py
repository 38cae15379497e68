"""The games that PPO trains in. Each episode draws its start and its opponent at random."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ludotheque.agents.base import ask
from ludotheque.agents.policy import PolicyAgent
from ludotheque.agents.simple import with_noise
from ludotheque.arena.seated import Outcome, SeatedGames
from ludotheque.core import arrays
from ludotheque.core.batch import Batch, Step
from ludotheque.core.chance import fractions, weighted_choice
from ludotheque.core.game import Game
from ludotheque.evaluation.matches import evaluate
from ludotheque.jit.compiler import Ints, States
from ludotheque.jit.fields import NOBODY, PLAYING
from ludotheque.networks.base import TrainedPolicy
from ludotheque.support.errors import InputError
from ludotheque.support.threads import check_interrupt
from ludotheque_training.ppo.settings import PPOConfig
from ludotheque_training.run.config import agent_of, game_of
from ludotheque_training.run.config_files import blaming
from ludotheque_training.run.learner import Curriculum
from ludotheque_training.run.settings import SELF, Opponent, value_at

_SAMPLE_GAMES, _SAMPLE_ACTIONS = 64, 1000  # of random play, which shows what rewards are like
_MEMORY = 2000  # games over which the score against an opponent is averaged
_EASIEST = 0.1  # so that an opponent that always loses is still drawn sometimes


class League(SeatedGames):
    """One opponent fills all the other seats of a game. `self` has a slot for each snapshot."""

    def __init__(self, config: PPOConfig) -> None:
        self._config, self._shaping = config, _shaping_options(config)
        game = game_of(config, self._shaping)
        self._entries: list[Opponent] = []  # for each slot
        for entry in config.opponents:
            self._entries += [entry] * (config.self_play.pool_size if entry.agent == SELF else 1)
        self._is_filled = np.array([entry.agent != SELF for entry in self._entries])
        agents = [
            with_noise(agent_of(config, entry.agent if filled else "random", game), entry.noise)
            for entry, filled in zip(self._entries, self._is_filled, strict=True)
        ]
        super().__init__(game, config.num_envs, agents, illegal_action="raise")
        self.skips_forced = config.skip_forced
        self.curriculum = Curriculum(config, self._shaping)
        self._learner_seats = np.array(
            [NOBODY if each.learner_seat is None else each.learner_seat for each in self._entries]
        )
        self._slots = np.zeros(self.count, np.int64)
        self.scores = np.full(len(agents), 1 / game.players)  # the learner's, in recent games
        self._extreme_returns = np.empty(0)
        self.set_progress(0.0)
        self._teacher = agent_of(config, config.imitation.agent, game)
        self.lessons: list[Ints] = []  # the teacher's actions for each step, while it teaches

    def try_out(self) -> None:
        """Try the starts and the opponents, since one that comes in late would fail only then."""
        config, games = self._config, self.games
        for index, start in enumerate(config.starts):
            if start.opening_moves:
                self.seed(0)
                self._start_from(self.curriculum.templates[index], games.rows)
                games.play_at_random(games.rows, start.opening_moves, games.rngs)
                are_over = arrays.progress(self.game, games.states)[0] != PLAYING
                if are_over.all() and self.count > 1:
                    raise InputError(
                        f"starts.{index}: random openings of {start.opening_moves} moves end the "
                        "game; use fewer"
                    )
        for index, opponent in enumerate(config.opponents):
            if opponent.agent != SELF and not opponent.weight[0]:
                with blaming(f"opponents.{index}"):
                    agent = agent_of(config, opponent.agent, self.game)
                    evaluate(self.game, [agent], 1, opening_moves=0)

    def warn_if_nothing_is_paid(self) -> None:
        """A new network plays at random, and so learns nothing if random play earns nothing."""
        config, game = self._config, self.game
        variants = (game_of(config, start.options | self._shaping) for start in config.starts)
        if any(step.rewards.any() for each in variants for step in _random_play(each)):
            return
        remedy = "Set imitation.share in the config, or start near a win with the option position."
        if "reward" in game.known_options():
            remedy = "Set shaping: true in the config."
        if game.truncation_advice:
            remedy += f" Also, {game.truncation_advice}."
        warnings.warn(
            f"PPO will probably learn nothing: in {_SAMPLE_GAMES} random games of {game.name}, "
            f"no player got any reward. {remedy}",
            stacklevel=2,
        )

    def add_snapshot(self, number: int, policy: TrainedPolicy) -> None:
        """Put `policy`, the snapshot of this `number`, in place of the oldest in the pool."""
        size = self._config.self_play.pool_size
        pool = [slot for slot, entry in enumerate(self._entries) if entry.agent == SELF]
        for slot in pool[number % size :: size]:
            agent = PolicyAgent(self.game, SELF, policy, sample=True)
            self.opponents[slot] = with_noise(agent, self._entries[slot].noise)
            self._is_filled[slot] = True
            self.scores[slot] = 1 / self.game.players

    def opponent_chances(self) -> NDArray[np.float64]:
        """The chance of each slot: its weight, raised if the learner scores badly against it.

        This is prioritised fictitious self-play.
        """
        weights = np.array([value_at(entry.weight, self.progress) for entry in self._entries])
        for entry in self._config.opponents:
            slots = np.array([other is entry for other in self._entries])
            weights[slots] /= max(self._is_filled[slots].sum(), 1)
        hardness = (1 - self.scores + _EASIEST) ** self._config.prefer_hard
        return _normalised(weights * hardness * self._is_filled)

    def set_progress(self, progress: float) -> None:
        """Move the schedules on. The chances then hold until the next call."""
        self.progress = progress
        self._opponent_chances = self.opponent_chances()
        self._start_chances = _normalised(self.curriculum.weights(progress))

    def start_games(self, rows: Ints, template: States) -> None:
        games, drawn = self.games, self._draw(self._start_chances, rows)
        for index, start in enumerate(self._config.starts):
            its_rows = rows[drawn == index]
            self._start_from(self.curriculum.templates[index], its_rows)
            games.play_at_random(its_rows, start.opening_moves, games.rngs)
        slots = self._slots[rows] = self._draw(self._opponent_chances, rows)
        games.seating[rows] = slots[:, None]
        fixed = self._learner_seats[slots]
        self.seats[rows] = np.where(fixed == NOBODY, self.seats[rows], fixed)

    def _start_from(self, templates: States, rows: Ints) -> None:
        if len(templates) == 1:
            self.games.start(rows, templates)
            return
        drawn = (fractions(self.games.rngs, rows) * len(templates)).astype(np.int64)
        for at, index in enumerate(drawn):
            self.games.start(rows[at : at + 1], templates[index : index + 1])

    def _draw(self, chances: NDArray[np.float64], rows: Ints) -> Ints:
        return weighted_choice(chances, fractions(self.games.rngs, rows))

    def step(self, actions: Any) -> Outcome:
        check_interrupt()
        if self.progress < self._config.imitation.share:
            self.lessons.append(np.empty(self.count, np.int64))
            ask(self._teacher, self.games, self.games.rows, self.lessons[-1])
        outcome = super().step(actions)
        ended = np.flatnonzero(outcome.terminated | outcome.truncated)
        points = self._points(ended)
        games = np.bincount(self._slots[ended], minlength=len(self.scores))
        totals = np.bincount(self._slots[ended], points, len(self.scores))
        self.scores = (self.scores * _MEMORY + totals) / (_MEMORY + games)
        others = (self.games.earned.sum(axis=1) - outcome.rewards) / max(self.game.players - 1, 1)
        if self.game.type.has_payoffs:
            # Reports count what a truncated game has paid, so PPO must not add its critic's guess.
            is_over = outcome.terminated | outcome.truncated
            outcome = outcome._replace(terminated=is_over, truncated=np.zeros_like(is_over))
        return outcome._replace(rewards=outcome.rewards - self._config.rivalry * others)

    def _points(self, ended: Ints) -> NDArray[np.float64]:
        """The learner's result in each of these `ended` games, from 0 to 1."""
        if not self.game.type.has_payoffs:
            winners = arrays.progress(self.game, self.games.states)[2][ended]
            draw = 0.0 if self.game.solo else 1 / self.game.players
            return np.where(winners == NOBODY, draw, winners == self.seats[ended])
        # A game need not declare bounds, so returns are scaled between the extremes so far.
        returns = arrays.utilities(self.game, self.games.states)[ended, self.seats[ended]]
        seen = np.append(self._extreme_returns, returns)
        if not len(seen):
            return returns
        lowest, highest = self._extreme_returns = np.array([seen.min(), seen.max()])
        if lowest == highest:
            return np.full(len(returns), 0.5)
        points: NDArray[np.float64] = (returns - lowest) / (highest - lowest)
        return points


def _normalised(weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """Where the schedules all touch zero at once, every entry is as likely."""
    return weights / weights.sum() if weights.any() else np.full(len(weights), 1 / len(weights))


def _shaping_options(config: PPOConfig) -> dict[str, str]:
    """The options that turn on the game's shaping, if the config asks for it and they are off."""
    game = game_of(config)
    option = game.known_options().get("reward")
    if not (config.shaping and option) or game.has_shaping:
        return {}
    shaped = [kind for kind in option.choices if kind != "sparse"]
    return {"reward": shaped[0]} if shaped else {}


def _random_play(game: Game[Any]) -> Iterator[Step]:
    """The steps of some seeded random games, until each has ended once or grown too long."""
    batch, have_ended = Batch(game, _SAMPLE_GAMES), np.zeros(_SAMPLE_GAMES, np.bool_)
    batch.reset(seed=0)
    for _ in range(_SAMPLE_ACTIONS):
        step = batch.step(batch.random_actions())
        yield step._replace(rewards=step.rewards * ~have_ended[:, None])
        have_ended |= step.terminated | step.truncated
        if have_ended.all():
            return


def typical_return(game: Game[Any]) -> float:
    """The root mean square of the returns other than zero in random games; 1 without payoffs."""
    if not game.type.has_payoffs:
        return 1.0
    returns = np.array([step.rewards for step in _random_play(game)], np.float64).sum(axis=0)
    paid = returns[returns != 0]
    return float(np.sqrt(np.mean(paid**2))) if len(paid) else game.type.return_scale
