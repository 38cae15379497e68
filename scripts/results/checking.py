"""What `check` finds in public environments, and in the broken ones of our tests.

A failure in a public environment must be confirmed by a function here that uses no checker.
"""

import contextlib
import os
import pickle
import random
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from importlib.metadata import version
from typing import Any

import gymnasium
import numpy as np
import pettingzoo

import ludotheque
from ludotheque.checks.report import FAILED, Verdict
from ludotheque.checks.running import CHECKS, LIBRARY_CHECKS
from scripts.results import markdown
from tests.test_check import FAULTS, LIBRARY_FAULTS, WARNINGS

Make = Callable[[], Any]
LIBRARIES = ("pettingzoo", "mpe2", "gymnasium", "shimmy", "stable-baselines3")
SHIMMY = "shimmy:OpenSpielCompatibilityV0"
SHIMMY_GAMES: dict[str, dict[str, Any]] = {
    **{name: {} for name in ("tic_tac_toe", "kuhn_poker", "backgammon", "matrix_rps")},
    "connect_four": {"config": {"rows": 5}},
}
THEIRS = [check.__name__ for check in LIBRARY_CHECKS]
OURS = [check.__name__ for check in CHECKS if check not in LIBRARY_CHECKS]


def pays_more_than_the_game_does(make: Make) -> bool:
    """Shimmy adds the last rewards to an agent's total again when another agent leaves."""
    env, chooser = make(), random.Random(0)
    for seed in range(20):
        env.reset(seed=seed)
        received = dict.fromkeys(env.possible_agents, 0.0)
        for agent in env.agent_iter():
            _, reward, terminated, truncated, info = env.last()
            received[agent] += reward
            is_done = terminated or truncated
            env.step(None if is_done else chooser.choice(np.flatnonzero(info["action_mask"])))
        if list(received.values()) != env.game_state.returns():
            return True
    return False


def is_truncated_by_its_first_action(make: Make) -> bool:
    """Shimmy counts the deal towards a game's length."""
    env = make()
    env.reset(seed=0)
    env.step(np.flatnonzero(env.last()[4]["action_mask"])[0])
    return all(env.truncations.values()) and not env.game_state.is_terminal()


def plays_a_forbidden_action(make: Make) -> bool:
    """Shimmy hands any action to OpenSpiel, which leaves it to its caller to obey the rules."""
    env = make()
    env.reset(seed=0)
    for action in np.flatnonzero(env.last()[4]["action_mask"] == 0)[:100]:
        env.reset(seed=0)
        with contextlib.suppress(RuntimeError):
            env.step(action)
            return action in env.game_state.history()[-2:]  # a throw of the dice may follow it
    return False


def loses_its_config_in_a_pickle(make: Make) -> bool:
    """Shimmy does not give `config` to EzPickle, so a copy plays the game with its defaults."""
    env = make()
    return pickle.loads(pickle.dumps(env)).config != env.config


CONFIRMATIONS = {
    "final_reward": pays_more_than_the_game_does,
    "games_end": is_truncated_by_its_first_action,
    "illegal_refused": plays_a_forbidden_action,
    "copy_repeats": loses_its_config_in_a_pickle,
}


def confirms(check: str, options: Mapping[str, Any]) -> bool:
    """Whether Shimmy's environment with these `options` has the fault that `check` reports."""
    from shimmy import OpenSpielCompatibilityV0

    if check not in CONFIRMATIONS or "game_name" not in options:
        return False
    return CONFIRMATIONS[check](partial(OpenSpielCompatibilityV0, **options))


def public_environments() -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each with its label, its target and its options."""
    import mpe2  # noqa: F401  # it registers its environments

    for family in ("classic", "mpe"):
        for env_id, spec in sorted(pettingzoo.aec_registry.items()):
            if spec.namespace == family:
                yield f"`{env_id}`", env_id, {}
    for family in ("toy_text", "classic_control"):
        for env_id, spec in sorted(gymnasium.registry.items()):
            if f".{family}." in str(spec.entry_point):
                yield f"`{env_id}`", env_id, {}
    for name, options in SHIMMY_GAMES.items():
        yield f"Shimmy's `{name}`", SHIMMY, {"game_name": name, **options}


def cpu_seconds() -> float:
    """Of this process and of those that it has started."""
    return sum(os.times()[:4])


def names(results: list[Verdict], keep: Callable[[Verdict], object]) -> list[str]:
    return list(dict.fromkeys(result.check for result in results if keep(result)))


def quoted(words: list[str]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def public() -> str:
    rows, sound = [], []
    for label, target, options in public_environments():
        began = cpu_seconds()
        report = ludotheque.check(target, minutes=60, **options)
        results = [result for each in report.environments for result in each.checks]
        failed = names(results, lambda it: it.status == FAILED)
        print(label, *failed, file=sys.stderr)
        for check in failed:
            if not confirms(check, options):
                raise SystemExit(f"nothing confirms {check} on {label}:\n{report}")
        if target == SHIMMY:
            rows.append([label, quoted(failed)])
        else:
            sound.append(cpu_seconds() - began)
    versions = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    return (
        f"All {len(sound)} environments of PettingZoo's classic games, of mpe2, and of Gymnasium's "
        f"toy text and classic control pass,\nin {min(sound):.0f} to {max(sound):.0f} CPU seconds "
        f"each. Shimmy's do not:\n\n{markdown(['environment', 'failed'], rows)}\n\n"
        f"The versions were {versions}."
    )


def verdicts_on(name: str, waived: list[str]) -> list[Verdict]:
    target = f"tests.broken_envs:{name}"
    report = ludotheque.check(target, max_steps=300, waive=[*waived, "hosting"])
    return [each for each in report.environments[0].checks if each.check not in waived]


def broken() -> str:
    os.environ["CHECKING_PID"] = str(os.getpid())  # one of the environments reads it
    faulty = dict.fromkeys(name for name, _, _ in FAULTS + LIBRARY_FAULTS + WARNINGS)
    ours = theirs = 0
    for name in faulty:
        ours += any(it.status == FAILED or it.warnings for it in verdicts_on(name, THEIRS))
        theirs += any(it.status == FAILED for it in verdicts_on(name, OURS))
    return (
        f"Of {len(faulty)} faults, our own checks fail or warn of {ours}, and the libraries' tests "
        f"catch {theirs}."
    )


TABLES = (public, broken)
