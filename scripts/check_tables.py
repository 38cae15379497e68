"""Writes the two tables of docs/checking.md. Run it as `python -m scripts.check_tables`.

With `public`, it checks public environments, which need `pip install chess rlcard mpe2 shimmy`.
With `broken`, it runs the libraries' own tests on the broken environments of our test suite.
"""

import os
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import version
from typing import Any

import gymnasium
import pettingzoo

import ludotheque
from ludotheque.checks.episodes import Effort
from ludotheque.checks.examination import Examination
from ludotheque.checks.report import FAILED, PASSED, SKIPPED, Result
from ludotheque.checks.running import LIBRARY_CHECKS
from ludotheque.checks.silence import silenced
from ludotheque.checks.targets import subjects_for
from ludotheque.checks.verdicts import Failed, Skipped
from scripts import confirm_failures
from scripts.docs_tables import markdown, replace_table

LIBRARIES = ("pettingzoo", "mpe2", "gymnasium", "shimmy", "stable-baselines3")
SHIMMY = "shimmy:OpenSpielCompatibilityV0"
SHIMMY_GAMES: dict[str, dict[str, Any]] = {
    **{name: {} for name in ("tic_tac_toe", "kuhn_poker", "backgammon", "matrix_rps")},
    "connect_four": {"config": {"rows": 5}},
}
WARNERS = ("final_reward", "games_end", "reset_varies")  # the checks with warnings of their own
LIBRARY_NAMES = {check.__name__ for checks in LIBRARY_CHECKS.values() for check in checks}
# The faults that their environment's name does not describe plainly enough.
FAULT_LABELS = {
    "LeavesNoAction": "mask allows nothing",
    "LeavesItsSpace": "observation outside its space",
    "BystanderLeavesItsSpace": "waiting agent's observation outside its space",
    "StateLeavesItsSpace": "`state()` outside its space",
    "ReusesItsBuffer": "overwrites an earlier observation",
    "DependsOnItsProcess": "differs in another process",
    "CopyForgets": "copy loses some state",
    "LoserNeverHears": "loser never gets `terminated`",
    "PaysAgainOnLeaving": "pays again on `step(None)`",
    "ForgetsTheLoss": "pays 0 for a loss",
    "VectorPaysOnRestart": "vector environment pays on autoreset",
    "IgnoresItsSeed": "same seed gives different games",
    "ResetForgets": "finished game affects the next",
    "ResetForgetsAnAbandonedGame": "abandoned game affects the next",
    "SeedsEveryResetAlike": "unseeded resets repeat one start",
    "SeatFromTheLiving": "last observation depends on who remains in `agents`",
    "ParallelForgetsAReward": "parallel step omits an agent's reward",
    "DrawsNonsense": "`render()` returns a number",
    "AlwaysCutOff": "always truncated",
    "ForgetsItsSeed": "unseeded resets ignore the earlier seed",
}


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


def names(results: list[Result], keep: Callable[[Result], object]) -> list[str]:
    return list(dict.fromkeys(result.check for result in results if keep(result)))


def quoted(words: list[str]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def public_table() -> str:
    rows = []
    for label, target, options in public_environments():
        began = cpu_seconds()
        report = ludotheque.check(target, **options)
        seconds, counts = cpu_seconds() - began, report.to_dict()
        results = [result for each in report.environments for result in each.checks]
        failed = names(results, lambda it: it.status == FAILED)
        for check in failed:
            if not confirm_failures.confirms(check, options):
                raise SystemExit(f"nothing confirms {check} on {label}:\n{report}")
        warned = names(results, lambda it: it.warnings and it.check in WARNERS)
        numbers = counts[PASSED], counts[SKIPPED]
        rows.append([label, *numbers, quoted(failed), quoted(warned), f"{seconds:.0f}"])
        print(*rows[-1], file=sys.stderr)
    versions = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    header = ["environment", "passed", "skipped", "failed", "our warnings", "CPU seconds"]
    return f"{markdown(header, rows)}\n\nThe versions were {versions}."


def libraries_that_fail(name: str) -> list[str] | None:
    """The libraries' tests that a broken environment fails; None if its interface has none."""
    (subject,) = subjects_for([f"tests.broken_envs:{name}"], {})
    examination = Examination(subject, Effort(0, 3, 300), partial(str))
    checks, failing = LIBRARY_CHECKS[type(subject.new_driver())], []
    for check in checks:
        try:
            with silenced(), warnings.catch_warnings(action="ignore"):
                check(examination)
        except Skipped:
            pass
        except Failed:
            failing.append(check.__name__)
        finally:
            examination.close()
    return failing if checks else None


def broken_table() -> str:
    from tests.test_check import FAULTS, WARNINGS

    os.environ["CHECKING_PID"] = str(os.getpid())  # one of the environments reads it
    rows = []
    for name in dict.fromkeys(name for name, _, _ in FAULTS + WARNINGS):
        report = ludotheque.check(f"tests.broken_envs:{name}", max_steps=300)
        own = [it for it in report.environments[0].checks if it.check not in LIBRARY_NAMES]
        ours = quoted(names(own, lambda it: it.status == FAILED))
        warned = quoted(names(own, lambda it: it.warnings))
        theirs = libraries_that_fail(name)
        words = re.sub(r"(?<=.)([A-Z])", r" \1", name).replace("_", " ").lower()
        verdict = "they have no test" if theirs is None else quoted(theirs) or "missed"
        label = FAULT_LABELS.get(name, words)
        rows.append([label, ours or (warned and f"warnings of {warned}") or "missed", verdict])
    caught = sum("`" in row[2] for row in rows)
    table = markdown(["the environment", "our own checks", "the libraries' tests"], rows)
    return f"{table}\n\nThe libraries' tests catch {caught} of these {len(rows)}."


if __name__ == "__main__":
    tables = {"public": public_table, "broken": broken_table}
    for wanted in sys.argv[1:] or tables:
        replace_table("checking.md", wanted, tables[wanted]())
