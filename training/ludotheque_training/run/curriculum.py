"""Where training games begin: the config's `starts`, as both learners draw from them."""

from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ludotheque.arena.openings import positions_in_file, positions_of
from ludotheque.attacks.playing import play_attack
from ludotheque.attacks.search_attack import Guide, SearchAttacker
from ludotheque.core.chance import hashed_seed
from ludotheque.core.game import Game
from ludotheque.jit.compiler import Floats, States
from ludotheque.networks.base import TrainedPolicy
from ludotheque.support.errors import InputError
from ludotheque_training.run.config import game_of
from ludotheque_training.run.config_errors import blaming
from ludotheque_training.run.players import player_of
from ludotheque_training.run.sections import value_at
from ludotheque_training.run.settings import Attack, Config

MOST_POSITIONS = 200_000


def _templates_at(game: Game[Any], positions: Iterable[str]) -> States:
    templates: dict[str, States] = {}
    for position in positions:
        if position not in templates:
            templates[position] = game.start_template({"position": position})
        if len(templates) > MOST_POSITIONS:
            raise InputError(f"it has more than the limit of {MOST_POSITIONS:,} positions")
    return np.concatenate(list(templates.values()))


class Curriculum:
    """The starts of `config`. Each has an array of `templates`, which are all as likely."""

    def __init__(self, config: Config) -> None:
        self._config, self._game = config, game_of(config)
        self._attacks_made = [0] * len(config.starts)
        self.templates = [game_of(config, start.options).template for start in config.starts]
        for index, start in enumerate(config.starts):
            if start.file:
                with blaming(f"starts.{index}.file"):
                    positions = positions_in_file(self._game, Path(start.file))
                    self.templates[index] = _templates_at(self._game, positions)

    def weights(self, progress: float) -> Floats:
        """The weight of each start, with the schedules at `progress`."""
        return np.array([value_at(start.weight, progress) for start in self._config.starts])

    def refresh(self, progress: float, policy: Callable[[], TrainedPolicy]) -> dict[str, float]:
        """Make the attacks that are due, and give the share of its games that each one won.

        Their positions are not in the checkpoint, so a resumed run attacks again at once.
        """
        metrics = {}
        for index, start in enumerate(self._config.starts):
            due = int(progress * start.attack.times) + 1 if start.attack else 0
            if start.attack and due > self._attacks_made[index] and self.weights(progress)[index]:
                self._attacks_made[index] = due
                metrics[f"starts/{index}/beaten"] = self._attack(index, start.attack, policy())
        return metrics

    def _attack(self, index: int, attack: Attack, policy: TrainedPolicy) -> float:
        game = self._game
        victim = player_of(game, policy, attack.search or None, self._config.evaluation.sample)
        # The policy guides the attack on itself, so that the run owes nothing to a shipped master.
        attacker = SearchAttacker(victim, attack.queries, lambda _: None, Guide(game, policy))
        seed = hashed_seed(("attack", self._config.seed, index, self._attacks_made[index]))
        outcome = play_attack(attacker, victim, attack.games, seed, opening_moves=None)
        if outcome.records:
            positions = (each for record in outcome.records for each in positions_of(record))
            self.templates[index] = _templates_at(game, islice(positions, MOST_POSITIONS))
        return outcome.beaten / outcome.games
