"""PPO's config keys, and the choice of its recipe."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PlainValidator, TypeAdapter

from ludotheque.support.errors import InputError
from ludotheque.support.options import plain_name
from ludotheque_training.run.settings import (
    AgentEntry,
    Amount,
    Config,
    Count,
    Fraction,
    Natural,
    Network,
    Opponent,
    Opponents,
    Schedule,
    Section,
    Widths,
    check_rollout,
)

if TYPE_CHECKING:
    from ludotheque.core.game import Game
    from ludotheque.networks.policy import Policy

_SCHEDULE: TypeAdapter[list[float]] = TypeAdapter(Schedule)
_USUAL_START_WEIGHT = 0.2  # beside the varied starts, since it alone would only be memorised


def _number_or_schedule(value: Any) -> float | list[float]:
    schedule = _SCHEDULE.validate_python(value)
    return schedule if len(schedule) > 1 else schedule[0]


class PPONetwork(Network):
    """The two perceptrons, unless a `module` replaces them."""

    policy: Widths = [128, 128]
    value: Widths = [128, 128]
    local: Widths = []
    activation: Annotated[Literal["relu", "tanh"], BeforeValidator(plain_name)] = "relu"
    symmetric: bool = False


class PPOSettings(Section):
    """The settings of MaskablePPO."""

    n_steps: Count = 32
    batch_size: Annotated[Count, Field(ge=2)] = 2048
    n_epochs: Annotated[Count, Field(le=1000)] = 3
    learning_rate: Schedule = [1e-3]
    ent_coef: Schedule = [0.01]
    gamma: Fraction = 0.99
    gae_lambda: Fraction = 0.95
    clip_range: Annotated[float | list[float], PlainValidator(_number_or_schedule)] = 0.2
    vf_coef: Amount = 0.5
    max_grad_norm: Amount = 0.5


class SnapshotPool(Section):
    """The earlier policies that play as `self`. With no `snapshots`, the current one does."""

    snapshots: Annotated[Natural, Field(le=1000)] = 20
    pool_size: Annotated[Count, Field(le=100)] = 5


class Imitation(AgentEntry):
    """The teacher that PPO first copies."""

    agent: str = "heuristic"
    share: Fraction = 0.0


class PPOConfig(Config):
    """The config of a run of PPO."""

    learner = "ludotheque_training.ppo.learner:PPOLearner"
    recipe_folder = "recipes/ppo"

    network: PPONetwork = PPONetwork()
    opponents: Opponents = [Opponent(agent="random")]
    num_envs: Annotated[Count, Field(le=65_536)] = 512
    skip_forced: bool = False
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    ppo: PPOSettings = PPOSettings()
    prefer_hard: Annotated[Amount, Field(le=10)] = 1.0  # prioritised fictitious self-play
    rivalry: Fraction = 0.0
    shaping: bool = False
    averaging: Fraction = 0.0
    self_play: SnapshotPool = SnapshotPool()
    imitation: Imitation = Imitation()

    @property
    def rollout_size(self) -> int:
        """The number of steps between two updates."""
        return self.num_envs * self.ppo.n_steps

    def default_recipe(self, game: "Game[Any]") -> str:
        kind = game.type
        if self.format == 1:  # it was written before PPO had recipes
            return "plain"
        if game.solo:
            return "solo" if kind.has_payoffs else "puzzle"
        if kind.has_secrets:
            return "equilibrium"
        if kind.has_payoffs:
            return "payoffs"
        return "long" if kind.is_long else "standard"

    def defaults_for(self, game: "Game[Any]") -> dict[str, Any]:
        """Count a late payoff in full, use the symmetries, and vary the curriculum's starts."""
        keys: dict[str, Any] = {"ppo": {"gamma": 1.0}} if game.type.has_payoffs else {}
        has_own_network = self.init or self.network.model_fields_set
        # The recipes' widths are multiples of 8.
        if not has_own_network and len(game.symmetries()) in (2, 4, 8):
            keys["network"] = {"symmetric": True}
        is_varied_already = game.type.has_chance_or_secrets or game.options["position"]
        moves, steps = 0 if is_varied_already else game.opening_moves, game.curriculum()
        if steps or moves:
            varied = [{"options": options, "opening_moves": moves} for options in steps or [{}]]
            keys["starts"] = [*varied, {"weight": _USUAL_START_WEIGHT}]
        return keys

    def layers_of(self, policy: "Policy") -> dict[str, Any]:
        if policy.trunk:
            return {}
        local = policy.local.layers if policy.local else []
        networks = {"policy": policy.actor, "value": policy.critic, "local": local}
        widths = {key: [len(bias) for _, bias in layers[:-1]] for key, layers in networks.items()}
        return {"network": {**widths, "activation": policy.activation}}

    def check(self, game: "Game[Any]") -> None:
        step_bytes = game.observation_size * game.observation_dtype.itemsize + 4 * game.num_actions
        check_rollout("num_envs × ppo.n_steps", self.rollout_size, step_bytes, fewest=2)
        network = self.network
        if network.local and not game.windows():
            raise InputError(f"network.local: {game.name} has no windows around its actions")
        if network.symmetric:
            if network.local:
                raise InputError("network.symmetric: it cannot be combined with network.local")
            if (count := len(game.symmetries())) < 2:
                raise InputError(f"network.symmetric: {game!r} has no symmetry")
            if any(width % count for width in network.policy + network.value):
                raise InputError(f"network.symmetric: every width must be a multiple of {count}")

    def agent_entries(self) -> dict[str, AgentEntry]:
        return super().agent_entries() | {"imitation": self.imitation}

    def unused_keys(self) -> dict[str, str]:
        own = [key for key in PPONetwork.model_fields if key not in Network.model_fields]
        replaced = {f"network.{key}": "with a network.module" for key in own}
        return replaced if self.network.module else super().unused_keys()
