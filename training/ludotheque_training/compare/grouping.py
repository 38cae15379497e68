"""Which runs are seeds of one setting, and what to call each setting."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from ludotheque.support.errors import unknown
from ludotheque_training.run.settings import MACHINE_KEYS

Settings = Mapping[str, Any]  # a config, by dotted keys
_MOST_NAMED = 3  # keys in a setting's name, unless more are needed to tell it apart
_NAMED_FIRST = ("game", "algorithm", "options")


def _identity(settings: Settings, keys: Iterable[str]) -> str:
    return json.dumps([settings.get(key) for key in keys], sort_keys=True)


def _differing(configs: Sequence[Settings], keys: Iterable[str]) -> list[str]:
    return [key for key in keys if len({_identity(each, [key]) for each in configs}) > 1]


def _split(configs: Mapping[Path, Settings], keys: Sequence[str]) -> list[dict[Path, Settings]]:
    groups: dict[str, dict[Path, Settings]] = defaultdict(dict)
    for folder, settings in configs.items():
        groups[_identity(settings, keys)][folder] = settings
    return list(groups.values())


def _is_under(key: str, section: str) -> bool:
    return f"{key}.".startswith(f"{section}.")


def _telling_apart(configs: Mapping[Path, Settings], keys: Sequence[str]) -> list[str]:
    """Few of the keys, which still split the runs as all of them do."""
    chosen: list[str] = []
    for key in sorted(keys, key=lambda key: key.partition(".")[0] not in _NAMED_FIRST):
        if len(_split(configs, [*chosen, key])) > len(_split(configs, chosen)):
            chosen.append(key)
    return chosen


def _as_typed(value: Any) -> str:
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], float):
        value = value[0]  # a constant schedule
    if isinstance(value, str):
        return value
    text = yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=10**9)
    return text.strip()[1:-1].replace(", ", ",")


def _name(settings: Settings, keys: Sequence[str]) -> str:
    named = [f"{key}={_as_typed(settings[key])}" for key in keys if key in settings]
    return " ".join(named) or ("default" if keys else settings["game"])


def _one_for_each_seed(group: Mapping[Path, Settings], warnings: list[str]) -> list[Path]:
    """A repeat of a run is no new evidence, and would narrow the interval."""
    by_seed: dict[int, Path] = {}
    for folder, settings in group.items():
        if (first := by_seed.setdefault(settings["seed"], folder)) != folder:
            warnings.append(f"{folder} is left out: it repeats the config and seed of {first}")
    return list(by_seed.values())


def group_runs(
    configs: Mapping[Path, Settings], ignore: Sequence[str] = ()
) -> tuple[dict[str, list[Path]], list[str]]:
    """The folders of each named setting, and warnings.

    `configs` that differ only in their seed, their machine, or the keys and sections of `ignore`
    are one setting.
    """
    every = list(dict.fromkeys(key for settings in configs.values() for key in settings))
    for section in ignore:
        if not any(_is_under(key, section) for key in every):
            raise unknown("config key", section, every)
    kept = [key for key in every if not any(_is_under(key, each) for each in ("seed", *ignore))]
    keys = [key for key in kept if key not in MACHINE_KEYS]
    # Whoever trained one seed on two machines is comparing the machines.
    if len(_split(configs, [*kept, "seed"])) > len(_split(configs, [*keys, "seed"])):
        keys = kept
    keys = _differing(list(configs.values()), keys)
    named = keys if len(keys) <= _MOST_NAMED else _telling_apart(configs, keys)

    warnings, groups = [], {}
    # A key that only one algorithm has is no news beside the algorithm's name.
    unnamed = [
        key
        for key in keys
        if key not in named
        and (
            key.startswith("options.")
            or _differing([each for each in configs.values() if key in each], [key])
        )
    ]
    if unnamed:
        warnings.append(
            f"the settings differ in more keys than their names show: {', '.join(unnamed)}"
        )
    for group in _split(configs, keys):
        name = _name(next(iter(group.values())), named)
        while name in groups:  # two values can look alike, as 1 and "1" do
            name += "'"
        groups[name] = _one_for_each_seed(group, warnings)
        if mixed := _differing(list(group.values()), MACHINE_KEYS):
            warnings.append(
                f"the runs of {name} differ in {', '.join(mixed)}, so do not compare their seconds"
            )
    return groups, warnings
