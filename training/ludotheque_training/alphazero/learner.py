"""AlphaZero, from top to bottom: search with the network, then fit the network to the search."""

import math
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import cast

import numpy as np
import torch

from ludotheque.agents.base import network_of
from ludotheque.agents.simple import with_noise
from ludotheque.jit.fields import NOBODY
from ludotheque.networks.base import TrainedPolicy, ValueMeaning
from ludotheque.networks.compiled import can_compile
from ludotheque.networks.module import ModulePolicy
from ludotheque.searches.base import Search
from ludotheque.searches.gumbel import TreeSearch
from ludotheque.searches.spec import make_search
from ludotheque.support.errors import InputError
from ludotheque_training.alphazero.fitting import Fitter
from ludotheque_training.alphazero.network import Perceptron
from ludotheque_training.alphazero.replay import ReplayBuffer, joined
from ludotheque_training.alphazero.selfplay import (
    FixedOpponents,
    PlayShares,
    Round,
    StartTable,
    TrainingGames,
    on_cluster,
    on_processes,
    on_threads,
)
from ludotheque_training.alphazero.settings import AlphaZeroConfig
from ludotheque_training.run.config import agent_of, game_of
from ludotheque_training.run.learner import (
    Learner,
    Update,
    build_module,
    check_device,
    export_module,
    import_module_weights,
)
from ludotheque_training.run.settings import value_at

_FINISHED = "finished_games.txt"
_WARM_UP_STEPS = 50  # of the optimiser, whose first estimates are rough


class AlphaZeroLearner(Learner):
    """A step is one action of a training game, by any seat."""

    curves = {"train/value_loss": "Value loss", "train/policy_loss": "Policy loss"}

    def __init__(
        self, config: AlphaZeroConfig, folder: Path | None, address: str | None = None
    ) -> None:
        super().__init__(config, folder, address)
        game, settings = self._game, self._settings = game_of(config), config.alphazero
        if game.type.has_shaping:
            raise InputError("options.reward: alphazero learns from results alone; use sparse")
        fixed = config.opponents if config.has_fixed_opponents else []
        self._opponents = [with_noise(agent_of(config, it.agent, game), it.noise) for it in fixed]
        meaning = self._meaning = ValueMeaning.learnt(game, settings.teacher, bool(fixed))
        is_enough = game.solo or game.type.is_zero_sum or meaning.is_one_sided
        if config.network.module and not is_enough:
            raise InputError(
                f"network.module: a module gives one value, and the payoffs of {game.name} do not "
                "add up to zero, so they need one for each player; use the default network"
            )
        torch.manual_seed(config.seed)
        self._network = (
            build_module(config, game)
            if config.network.module
            else Perceptron(game, settings, meaning)
        )
        self._value_count = (
            self._network.value_count if isinstance(self._network, Perceptron) else 1
        )
        device, scale = check_device(config.device), game.type.return_scale
        self._fitter = Fitter(self._network, device, settings, config.threads, scale)
        self._buffer = ReplayBuffer(game, settings.buffer, self._value_count)
        # A new network knows nothing, and in a long game would never see an end to learn from.
        needs_help = game.rules.gives("evaluate") and not config.init
        self._heuristic_games, self._finished = settings.heuristic_games * needs_help, 0
        self._resources = ExitStack()
        self._round(0.0)  # refuses a teacher that does not suit

    def start_from(self, policy: TrainedPolicy) -> None:
        if isinstance(self._network, Perceptron):
            self._network.take_weights(policy)
        else:
            import_module_weights(self._network, policy)
            self._fitter.value_scale = cast(ModulePolicy, policy).value_scale

    def restore(self, entries: Mapping[str, bytes]) -> None:
        """The replay buffer is not stored, and fills again within a few updates."""
        self._fitter.restore(entries)
        self._finished = int(entries[_FINISHED])

    def begin(self, steps: int, seed: int) -> None:
        self._rng, self._fitted = np.random.default_rng(seed), 0
        torch.manual_seed(seed)
        count, seed = self._settings.games, (1 << 62) + seed
        keep_histories = any(agent.reads_history for agent in self._opponents)
        self._games = [TrainingGames.unstarted(self._game, count, seed, keep_histories)]
        self._play = self._resources.enter_context(self._workers())

    def _workers(self) -> AbstractContextManager[PlayShares]:
        config = self.config
        if self.address:
            return on_cluster(self.address)
        if config.threads == 1 or any(agent.concurrency == "none" for agent in self._opponents):
            return on_threads(1)
        if self._game.is_hosted:
            return on_processes(config.threads)
        # A module is asked about all the games at once, and torch shares that among its threads.
        return on_threads(1 if config.network.module else config.threads)

    def _teacher(
        self, policy: TrainedPolicy, opponent: TrainedPolicy | None, progress: float
    ) -> Search:
        settings = self._settings
        search = make_search(self._game, policy, settings.teacher, settings.endings, opponent)
        share = max(1 - (self._finished + 1) / (self._heuristic_games + 1), 0) ** 2
        if isinstance(search, TreeSearch):
            # A stand-in for an opponent would teach the reply to itself, and not to that opponent.
            has_model = opponent is not None and can_compile(opponent)
            return search.with_settings(
                rolls_out=has_model or self._game.type.has_secrets,
                heuristic_share=share,
                preference_share=share,
                gumbel_scale=1.0,
                prior_weight=settings.prior_weight,
            )
        return search.with_settings(
            heuristic_share=share,
            margin=settings.margin,
            most_depth=round(value_at(settings.depth, progress)),
            breadth=value_at(settings.breadth, progress),
        )

    def _opponents_at(self, progress: float) -> FixedOpponents | None:
        if not self._opponents:
            return None
        entries = self.config.opponents
        chances = np.array([value_at(each.weight, progress) + 1e-12 for each in entries])
        seats = [NOBODY if each.learner_seat is None else each.learner_seat for each in entries]
        return FixedOpponents(self._opponents, chances, np.array(seats))

    def _round(self, progress: float) -> Round:
        settings, starts, policy = self._settings, self.config.starts, self.policy()
        models = [network_of(agent) for agent in self._opponents] or [None]
        searches = [self._teacher(policy, model, progress) for model in models]
        nodes = round(value_at(settings.nodes, progress))
        running = np.cumsum(self.curriculum.weights(progress) + 1e-12)
        opening_moves = np.array([each.opening_moves for each in starts], np.int64)
        templates = self.curriculum.templates
        firsts = np.cumsum([0, *map(len, templates)], dtype=np.int64)
        chances = running / running[-1]
        curriculum = StartTable(np.concatenate(templates), firsts, chances, opening_moves)
        return Round(
            searches,
            nodes,
            self._value_count,
            self._meaning.is_one_sided,
            settings,
            curriculum,
            self._opponents_at(progress),
        )

    def update(self, progress: float) -> Update:
        settings, began = self._settings, time.perf_counter()
        shares = self._play(self._round(progress), self._games)
        self._games = [share.games for share in shares]
        examples = joined([share.examples for share in shares])
        self._buffer.add(examples)

        played, losses = time.perf_counter(), []
        rate = value_at(settings.learning_rate, progress)
        for _ in range(math.ceil(len(examples.values) * settings.reuse / settings.batch_size)):
            self._fitted += 1
            batch = self._buffer.sample(settings.batch_size, self._rng)
            losses.append(self._fitter.step(batch, rate * min(self._fitted / _WARM_UP_STEPS, 1)))

        policy_loss, value_loss = np.mean(losses, axis=0) if losses else (math.nan, math.nan)
        lengths = np.concatenate([share.lengths for share in shares])
        self._finished += len(lengths)
        metrics = {
            "train/policy_loss": policy_loss,
            "train/value_loss": value_loss,
            "train/learning_rate": rate,
            "self_play/games": len(lengths),
            "self_play/game_length": lengths.mean() if len(lengths) else math.nan,
            "time/self_play": played - began,
            "time/fitting": time.perf_counter() - played,
        }
        return Update(settings.games * settings.horizon, metrics)

    def policy(self) -> TrainedPolicy:
        if isinstance(self._network, Perceptron):
            return self._network.export()
        scale = self._fitter.value_scale
        return export_module(self._network, self.config, self._game, self._meaning, scale)

    def save(self) -> dict[str, bytes]:
        return self._fitter.save() | {_FINISHED: str(self._finished).encode()}

    def close(self) -> None:
        self._resources.close()
