"""What `exploit` finds: beside exact answers, and in every shipped policy."""

import random
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ludotheque
from ludotheque_training import load_config, train
from scripts.results import DOCS, markdown, title_of

POKERS = {"Kuhn poker": "kuhn_poker:KuhnPoker", "Leduc poker": "leduc_poker:LeducPoker"}
POKER_GAMES, POSITIONS = 400_000, 100
Row = tuple[str, str, str]
STARTS, QUERIES, MINUTES, RACES = 30, 1000, 0.5, 3000
BOTH = ("baseline", "master")
# Each game with its options, and the agents that are shipped for it.
SHIPPED: list[tuple[str, dict[str, Any], tuple[str, ...]]] = [
    ("cat_and_mouse", {}, BOTH),
    ("dames", {}, BOTH),
    ("dames", {"rules": "american"}, BOTH),
    ("dames", {"rules": "czech"}, ("master",)),
    *(("chinese_checkers", {"players": n, "win_rule": "filled"}, BOTH) for n in range(2, 7)),
    *(("mouse_race", {"players": n}, BOTH) for n in range(2, 5)),
]


def trained_policy(game: str, folder: Path) -> Path:
    """A short run of PPO against its own snapshots."""
    config = folder / "config.yaml"
    config.write_text(f"{{game: '{game}', opponents: [self], total_steps: 300000, threads: 1}}")
    train(load_config(config), folder / "run", progress=False)
    return folder / "run"


def learning() -> Iterator[Row]:
    sys.path.append(str(DOCS.parent / "examples"))
    for title, game in POKERS.items():
        with tempfile.TemporaryDirectory() as folder:
            victims = {"`random`": "random", "a PPO policy": trained_policy(game, Path(folder))}
            for name, victim in victims.items():
                exact = ludotheque.exploit(game, victim, "exact").value
                found = ludotheque.exploit(game, victim, "learn", POKER_GAMES)
                low, high = found.interval
                yield (
                    "`learn`, 2 minutes",
                    f"{name} in {title}",
                    f"{found.value:.3f} chips ({low:.3f} to {high:.3f}), "
                    f"which is {found.value / exact:.0%} of the exact {exact:.3f}",
                )


def random_positions() -> Iterator[str]:
    """Positions of Cat and Mouse after 4 to 30 random moves, with the mouse to move."""
    rng, game = random.Random(0), ludotheque.game("cat_and_mouse")
    while True:
        state = game.initial_state(0)
        for _ in range(2 * rng.randint(2, 15)):
            if not state.is_over:
                state.apply(rng.choice(state.legal_actions()))
        if not state.is_over:
            yield state.text()


def searching() -> Iterator[Row]:
    won = found = invented = 0
    for _, position in zip(range(POSITIONS), random_positions(), strict=False):
        game = ludotheque.game("cat_and_mouse", position=position)
        exact, search = (ludotheque.exploit(game, "baseline", it, 2) for it in ("exact", "search"))
        winnable = {seat for seat, gain in enumerate(exact.seats) if gain.best_value > 0}
        beaten = {1 - record.agents.index("baseline") for record in search.records}
        won, found = won + len(winnable), found + len(beaten & winnable)
        invented += len(beaten - winnable)
    yield (
        "`search`, 2,000 queries",
        f"`baseline` in Cat and Mouse, from both seats of {POSITIONS} random positions",
        f"{found} of the {won} wins that exist, and {invented} from the {2 * POSITIONS - won} "
        "starts that have none",
    )
    for rules in ("american", "czech", "leaflet"):
        attack = ludotheque.exploit(ludotheque.game("dames", rules=rules), "master")
        yield (
            "`search`, 2,000 queries",
            f"`master` alone in Dames, `rules={rules}`",
            f"{attack.beaten} of {attack.starts} starts; {attack.beaten_within[200]} of them "
            "within 200 queries",
        )


def calibration() -> str:
    return markdown(["attack", "victim", "it found"], [*searching(), *learning()])


def search_of(game: ludotheque.Game[Any], agent: str) -> str:
    """The baselines of Chinese Checkers run in NumPy, which makes a larger search too slow."""
    return "@8" if (game.name, agent) == ("chinese_checkers", "baseline") else "@200"


def cell(game: ludotheque.Game[Any], agent: str) -> str:
    if game.type.has_chance:
        found = ludotheque.exploit(game, agent, "learn", RACES, minutes=MINUTES)
        low, high = found.interval
        return (
            f"{found.beaten / found.starts:.1%} won; {found.value:+.2f} ({low:+.2f} to {high:+.2f})"
        )
    found = ludotheque.exploit(game, agent, "search", STARTS, QUERIES)
    return f"{found.beaten} beaten" + (f", {found.stalled} stalled" if found.stalled else "")


def shipped() -> str:
    """Attacks on each `baseline` and `master`, alone and with a search."""
    rows = []
    for name, options, agents in SHIPPED:
        game = ludotheque.game(name, **options)
        shown = {key: value for key, value in options.items() if key != "win_rule"}
        title = title_of(name, shown)
        for agent in agents:
            search = search_of(game, agent)
            cells = cell(game, agent), f"`{search}`", cell(game, agent + search)
            rows.append([title, f"`{agent}`", *cells])
            print(*rows[-1], sep=" | ", flush=True)
    header = ["game", "victim", "alone", "search", "with that search"]
    return markdown(header, rows)


TABLES = (calibration, shipped)
