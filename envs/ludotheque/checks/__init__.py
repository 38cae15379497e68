"""The checks of environments and of games' rules. `check` and the command are their interface."""

import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from ludotheque.checks.report import CheckReport
from ludotheque.core.chance import check_seed
from ludotheque.core.game import Game
from ludotheque.support.options import whole_number

EPISODES, MAX_STEPS = 3, 20_000


def check(
    factory_or_name: str | Game[Any] | Callable[..., Any],
    *,
    episodes: int = EPISODES,
    max_steps: int = MAX_STEPS,
    seed: int = 0,
    waive: str | Collection[str] = (),
    progress: bool = False,
    **options: Any,
) -> CheckReport:
    """Look for bugs in an environment or a game, and return a `CheckReport`.

    Pass a `Game`, its class, a name that `ludotheque check` takes, or a callable that makes a
    PettingZoo or Gymnasium environment. Further keywords go to that callable or game.

    It plays at least `episodes` random games, and each must end within `max_steps`. The checks that
    `waive` names are skipped.
    """
    return check_all([factory_or_name], options, episodes, max_steps, seed, waive, progress)


def check_all(
    targets: Sequence[Any],
    options: Mapping[str, Any],
    episodes: object,
    max_steps: object,
    seed: object,
    waive: str | Collection[str],
    progress: bool,
    read: Callable[[str, Any], Any] = lambda name, value: value,
) -> CheckReport:
    """As `check`, for several `targets`. `read` turns an option into a factory's argument."""
    # These are imported here, so that importing the package does not load the libraries' checkers.
    from ludotheque.checks.episodes import Effort
    from ludotheque.checks.running import run_checks
    from ludotheque.checks.silence import silenced
    from ludotheque.checks.targets import subjects_for

    effort = Effort(
        check_seed(seed),
        whole_number("--episodes", episodes, 1, 10_000),
        whole_number("--max-steps", max_steps, 1, 10_000_000),
    )
    with silenced(), warnings.catch_warnings(action="ignore"):  # modules may print as they load
        subjects = subjects_for(targets, options, read)
    return run_checks(subjects, effort, [waive] if isinstance(waive, str) else waive, progress)
