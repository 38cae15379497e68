"""AlphaZero's config: its keys, their checks and the choice of a recipe. It imports no torch."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PlainValidator, TypeAdapter

from ludotheque.searches import MOST_DEPTH
from ludotheque.support.errors import InputError
from ludotheque.support.options import plain_name
from ludotheque_training.run.settings import (
    Amount,
    Config,
    Count,
    Fraction,
    Natural,
    Schedule,
    Section,
    Widths,
    as_list,
    check_rollout,
)

if TYPE_CHECKING:
    from ludotheque.core.game import Game
    from ludotheque.networks.policy import Policy

_HOSTED_BOARD_NETWORK = {
    "module": "residual",
    "arguments": {"channels": 16, "blocks": 2, "pooling": True},
}

_Budgets = Annotated[
    list[Annotated[Count, Field(le=100_000)]], BeforeValidator(as_list), Field(min_length=1)
]


def _one_or_schedule(kind: Any) -> PlainValidator:
    """It accepts one value of this `kind`, which stays single, or a list of them."""
    schedule: TypeAdapter[list[Any]] = TypeAdapter(Annotated[list[kind], Field(min_length=1)])

    def validate(value: object) -> Any:
        points = schedule.validate_python(as_list(value))
        return points if isinstance(value, list) else points[0]

    return PlainValidator(validate)


_Depths = Annotated[int | list[int], _one_or_schedule(Annotated[Count, Field(le=MOST_DEPTH)])]
_Breadths = Annotated[float | list[float], _one_or_schedule(Annotated[Amount, Field(le=100)])]


class GumbelKeys(Section):
    """The keys that only `teacher: gumbel` reads."""

    prior_weight: Fraction = 1.0


class AlphaBetaKeys(Section):
    """The keys that only `teacher: alphabeta` reads."""

    depth: _Depths = MOST_DEPTH
    breadth: _Breadths = 3.5
    margin: Fraction = 0.08
    endings: bool = False


class PerceptronKeys(Section):
    """The keys of the default network, which a `network.module` replaces."""

    trunk: Annotated[Widths, Field(min_length=1)] = [384]
    value_head: Widths = [32]
    policy_head: Widths = [64]
    local: Widths = []
    sparsity: Amount = 0.1


class SelfPlayKeys(Section):
    """The keys of self-play, under either teacher."""

    teacher: Annotated[Literal["gumbel", "alphabeta"], BeforeValidator(plain_name)] = "gumbel"
    nodes: _Budgets = [32]
    exploration: Fraction = 0.02
    heuristic_games: Natural = 2000
    patience: Annotated[Natural, Field(le=1_000_000)] = 12
    games: Annotated[Count, Field(le=65_536)] = 256
    horizon: Annotated[Count, Field(le=1024)] = 16


class FittingKeys(Section):
    """The keys that say how the network is fitted to the searches."""

    discount: Fraction = 0.98
    td_lambda: Fraction = 0.8
    buffer: Annotated[Count, Field(le=100_000_000)] = 200_000
    reuse: Annotated[Amount, Field(gt=0, le=100)] = 5.0
    batch_size: Annotated[Count, Field(le=65_536)] = 512
    learning_rate: Schedule = [7e-3, 2.5e-3, 0.0]
    weight_decay: Fraction = 0.1
    conviction: Fraction = 0.0
    value_weight: Amount = 4.0


# Pydantic lists the keys of the last base first.
class AlphaZero(PerceptronKeys, FittingKeys, AlphaBetaKeys, GumbelKeys, SelfPlayKeys):
    """All the keys under `alphazero:`."""


KEYS_BY_TEACHER: dict[str, type[Section]] = {"gumbel": GumbelKeys, "alphabeta": AlphaBetaKeys}


class AlphaZeroConfig(Config):
    """The config of a run of AlphaZero."""

    learner = "ludotheque_training.alphazero.learner:AlphaZeroLearner"
    recipe_folder = "recipes"

    alphazero: AlphaZero = AlphaZero()

    def default_recipe(self, game: "Game[Any]") -> str:
        kind = game.type
        if game.is_hosted:
            return "hosted"
        if kind.has_chance_or_secrets:
            return "chance"
        if kind.has_payoffs:
            return "payoffs"
        needs_gumbel = self.network.module or self.has_fixed_opponents
        if kind.is_long and kind.players > 1 and not needs_gumbel:  # these teach by alpha-beta
            return "long_duel" if kind.is_duel else "long"
        return "standard"

    def defaults_for(self, game: "Game[Any]") -> dict[str, Any]:
        """A hosted board game gets convolutions, unless the config asks for another network."""
        own = self.alphazero
        asks_for_another = (
            self.network.module
            or self.init
            or own.teacher != "gumbel"
            or own.model_fields_set & PerceptronKeys.model_fields.keys()
        )
        needs_one_value = game.solo or game.type.is_zero_sum
        if game.is_hosted and game.has_planes and needs_one_value and not asks_for_another:
            return {"network": _HOSTED_BOARD_NETWORK}
        return {}

    def layers_of(self, policy: "Policy") -> dict[str, Any]:
        networks = {
            "trunk": policy.trunk,
            "policy_head": policy.actor[:-1],
            "value_head": policy.critic[:-1],
            "local": policy.local.layers[:-1] if policy.local else [],
        }
        widths = {key: [len(bias) for _, bias in layers] for key, layers in networks.items()}
        return {"alphazero": widths} if policy.trunk else {}

    def check(self, game: "Game[Any]") -> None:
        own = self.alphazero
        game.require_copies("alphazero")
        if self.has_fixed_opponents and self.has_self_play:
            raise InputError("opponents: alphazero plays either itself or other agents, not both")
        if self.has_fixed_opponents and own.teacher != "gumbel":
            raise InputError("opponents: against other agents, alphazero.teacher must be gumbel")
        if own.local and not game.windows():
            raise InputError(f"alphazero.local: {game.name} has no windows around its actions")
        step_bytes = game.observation_size * game.observation_dtype.itemsize + game.num_actions
        check_rollout("alphazero.games × alphazero.horizon", own.games * own.horizon, step_bytes)

    def unused_keys(self) -> dict[str, str]:
        replaced = _dotted(PerceptronKeys, "with a network.module")
        return replaced if self.network.module else super().unused_keys()

    def tolerated_keys(self) -> dict[str, str]:
        """Those of the other teacher, since released run folders spell them all out."""
        teacher = self.alphazero.teacher
        (other,) = (keys for name, keys in KEYS_BY_TEACHER.items() if name != teacher)
        return _dotted(other, f"with alphazero.teacher: {teacher}")


def _dotted(section: type[Section], reason: str) -> dict[str, str]:
    return {f"alphazero.{key}": reason for key in section.model_fields}
