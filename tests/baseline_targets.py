"""What each shipped baseline must score. The tests and the manual's table both read this."""

from dataclasses import dataclass, field

import numpy as np

import ludotheque
from ludotheque_training import load_config


@dataclass(frozen=True)
class Target:
    what: str
    opponent: str | None
    games: int
    score: float | None  # None: only reported
    options: dict = field(default_factory=dict)
    settings: dict = field(default_factory=dict)


def against(opponent, games, score=None):
    return Target(f"against `{opponent}`", opponent, games, score)


FIRST_SEAT = {"fixed_seats": True, "opening_moves": 0}
DAMES = [
    against("random", 2000, 0.99),
    against("alphabeta:2", 2000, 0.70),
    against("alphabeta:4", 400),
    against("mcts:1000", 100),
]
TARGETS = {
    "cat_and_mouse": [
        Target("as the mouse, against `random`", "random", 2000, 0.95, {}, FIRST_SEAT)
    ],
    "dames": DAMES,
    "dames_american": DAMES,
    "chinese_checkers": [
        against("random", 2000, 0.95),
        against("heuristic", 2000, 0.90),
        Target(
            "the same, with no random opening", "heuristic", 2000, 0.90, {}, {"opening_moves": 0}
        ),
        against("alphabeta:2", 200),
    ],
    **{f"chinese_checkers_{n}": [against("heuristic", 2000, 1.5 / n)] for n in range(3, 7)},
    "solitaire": [
        Target("the standard start, to the centre", None, 1, 1.0),
        Target("solvable starts of 16 pegs, to the centre", None, 10_000, 0.90, {"pegs": 16}),
    ],
    "mouse_race": [against("random", 20_000, 0.31), against("heuristic", 200_000, 1 / 4)],
    **{f"mouse_race_{n}": [against("heuristic", 200_000, 1 / n)] for n in (2, 3)},
}


def game_of(name, **changes):
    config = load_config(name)
    return ludotheque.game(config.game, **{**config.options, **changes})


def measure(name, target, games):
    agents = ["baseline", target.opponent] if target.opponent else ["baseline"]
    return ludotheque.evaluate(game_of(name, **target.options), agents, games, **target.settings)


def median_turns_to_win(games, agent="baseline", opening_moves=None):
    """At Chinese Checkers for two against `heuristic`: the winner's turns, its opening included."""
    report = ludotheque.evaluate(
        game_of("chinese_checkers"),
        [agent, "heuristic"],
        games,
        opening_moves=opening_moves,
        keep=games,
    )
    won = [it for it in report.records if it.result == f"player_{it.agents.index(agent)} wins"]
    return np.median([(len(record.moves) + 1) // 2 for record in won])
