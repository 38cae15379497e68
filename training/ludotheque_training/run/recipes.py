"""Recipes: named presets of AlphaZero's keys, which are the files of `configs/recipes`."""

from typing import Any

from ludotheque.core.game_type import GameType
from ludotheque.support.files import shipped_folder
from ludotheque.support.options import one_of
from ludotheque.support.yaml_files import read_yaml
from ludotheque_training.run.sections import merged


def default_recipe(kind: GameType, needs_gumbel: bool) -> str:
    """The name of the recipe for this `kind` of game, and for a run that `needs_gumbel` or not."""
    if kind.has_chance_or_secrets:
        return "chance"
    if kind.has_payoffs:
        return "payoffs"
    if kind.is_long and kind.players > 1 and not needs_gumbel:  # these teach by alpha-beta
        return "long_duel" if kind.is_duel else "long"
    return "standard"


def read_recipe(name: str) -> dict[str, Any]:
    """The keys that the recipe of this `name` sets, with those of the recipe that it builds on."""
    files = {path.stem: path for path in sorted(shipped_folder("configs").glob("recipes/*.yaml"))}
    name = one_of("recipe", name, files)
    content = read_yaml(files[name])
    base = read_recipe(content["recipe"]) if "recipe" in content else {}
    return {**merged(base, content), "recipe": name}
