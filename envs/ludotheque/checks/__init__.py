"""The checks of environments and of games' rules. `check` and the command are their interface."""

import sys
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any

from ludotheque.checks.report import CheckReport, Effort
from ludotheque.core.chance import check_seed
from ludotheque.core.game import Game
from ludotheque.support.errors import Setting
from ludotheque.support.options import number, whole_number

EPISODES, MAX_STEPS, MINUTES = 3, 20_000, 2


def check(
    factory_or_name: str | Game[Any] | Callable[..., Any],
    *,
    episodes: int = EPISODES,
    max_steps: int = MAX_STEPS,
    minutes: float = MINUTES,
    seed: int = 0,
    waive: str | Collection[str] = (),
    progress: bool = False,
    **options: Any,
) -> CheckReport:
    """Look for bugs in an environment or a game, and return a `CheckReport`.

    Pass a `Game`, its class, a name that `ludotheque check` takes, or a callable that makes a
    PettingZoo or Gymnasium environment. Further keywords go to that callable or game.

    It plays at least `episodes` random games, and each must end within `max_steps`. The checks that
    `waive` names are skipped, and those that do not fit into `minutes` are cut. With `progress`,
    each verdict is printed to the error stream as it comes.
    """
    effort = checked_effort(seed, episodes, max_steps, minutes)
    announce = partial(print, file=sys.stderr) if progress else None
    return check_all([factory_or_name], options, effort, waive, announce)


def checked_effort(seed: object, episodes: object, max_steps: object, minutes: object) -> Effort:
    """The `Effort` of these settings, which may be texts from the command line."""
    return Effort(
        check_seed(seed),
        whole_number(str(Setting("episodes")), episodes, 1, 10_000),
        whole_number(str(Setting("max_steps")), max_steps, 1, 10_000_000),
        60 * number(MINUTES, 0.001, 10_000, "").check(str(Setting("minutes")), minutes),
    )


def check_all(
    targets: Sequence[Any],
    options: Mapping[str, Any],
    effort: Effort,
    waive: str | Collection[str],
    announce: Callable[[str], object] | None,
) -> CheckReport:
    """As `check`, for several `targets`. `announce` is given a line for each verdict."""
    # These are imported here, so that importing the package does not load the libraries' checkers.
    from ludotheque.checks.processes import silenced
    from ludotheque.checks.running import run_checks
    from ludotheque.checks.subjects import subjects_for

    with silenced(), warnings.catch_warnings(action="ignore"):  # modules may print as they load
        subjects = subjects_for(targets, options)
    waived = [waive] if isinstance(waive, str) else waive
    return run_checks(subjects, effort, waived, announce or (lambda line: None))
