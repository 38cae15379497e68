"""What the default recipes learn on one core, from a config that gives only a game and a budget."""

import json
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pyspiel

import ludotheque
from ludotheque_training import load_config, train
from ludotheque_training.run.summary import Summary
from scripts.results import DOCS, markdown, title_of, with_interval

SEEDS = (0, 1, 2)
MATCH_SEED = 2027  # no recipe was chosen on its games
ATTACK_MINUTES = 4


@contextmanager
def _trained(game: str, **keys: Any) -> Iterator[Summary]:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "run.yaml")).write_text(json.dumps({"game": game, **keys}), "utf-8")
        yield train(load_config(path, {"threads": 1}), Path(folder, "run"), progress=False)


def _score(opponent: str, name: str, run: str, **options: Any) -> float:
    game = ludotheque.game(name, **options)
    return ludotheque.evaluate(game, [run, opponent], 1000, MATCH_SEED).agents[0].score


def _exploitability(name: str, run: str) -> float:
    return ludotheque.exploit(name, run, "exact").exploitability


def _attackers_return(name: str, run: str) -> float:
    return ludotheque.exploit(name, run, "learn", minutes=ATTACK_MINUTES, seed=MATCH_SEED).value


class Trial(NamedTuple):
    """A `game` and a `budget` for PPO, and the `test` that `measure` gives the run."""

    game: str
    budget: dict[str, int]
    test: str
    measure: Callable[[str, str], float]

    def run(self, seed: int) -> tuple[int, float]:
        with _trained(self.game, seed=seed, **self.budget) as run:
            return run.steps, self.measure(self.game, str(run.folder))

    def row(self, runs: list[tuple[int, float]]) -> list[str]:
        steps, figures = zip(*runs, strict=True)
        each = ", ".join(f"{figure:.3f}" for figure in figures)
        return [
            f"`{self.game}`",
            str(self.budget.get("max_minutes", "")),
            f"{statistics.median(steps) / 1e6:.1f}M",
            self.test,
            f"{statistics.median(figures):.3f} ({each})",
        ]


TRIALS = [
    Trial("dames", {"max_minutes": 3}, "score against `heuristic`", partial(_score, "heuristic")),
    Trial(
        "chinese_checkers",
        {"max_minutes": 3},
        "score against `random`, with `win_rule=filled`",
        partial(_score, "random", win_rule="filled"),
    ),
    Trial(
        "connect_four:ConnectFour",
        {"max_minutes": 2},
        "score against `mcts:100`",
        partial(_score, "mcts:100"),
    ),
    Trial("leduc_poker:LeducPoker", {"max_minutes": 3}, "exact exploitability", _exploitability),
    Trial(
        "openspiel:phantom_ttt",
        {"total_steps": 10_000_000},
        f"the return of a learnt attack of {ATTACK_MINUTES} minutes",
        _attackers_return,
    ),
]


def ppo() -> str:
    sys.path.append(str(DOCS.parent / "examples"))
    rows = [trial.row([trial.run(seed) for seed in SEEDS]) for trial in TRIALS]
    return markdown(["game", "minutes", "steps", "test", "median (each seed)"], rows)


# The game, its options, the minutes of training, the search, the opponent, and the match's games.
HOSTED = [
    ("openspiel:breakthrough", {"rows": 6, "columns": 6}, 3, "", "MCTSBot", 200),
    ("openspiel:hex", {"board_size": 7}, 5, "@100", "MCTSBot", 100),
    ("classic/connect_four_v3", {}, 5, "", "alphabeta:2", 400),
]


def hosted_row(
    name: str, options: dict[str, int], minutes: int, search: str, against: str, games: int
) -> list[object]:
    game, opponent = ludotheque.game(name, **options), against
    if against == "MCTSBot":
        spiel, rollouts = ludotheque.openspiel(game), pyspiel.RandomRolloutEvaluator(1, 0)
        opponent = pyspiel.MCTSBot(spiel, rollouts, 2, 1000, 1000, True, 0, False)
    with _trained(name, options=options, algorithm="alphazero", max_minutes=minutes) as run:
        report = ludotheque.evaluate(game, [f"{run.folder}{search}", opponent], games, MATCH_SEED)
    ours, playing = report.agents[0], f"`{search}`" if search else "alone"
    score = with_interval(ours.score, ours.interval)
    return [
        title_of(name, options),
        minutes,
        f"{run.steps:,}",
        playing,
        f"`{against}`",
        games,
        score,
    ]


def hosted() -> str:
    header = ["game", "minutes", "steps", "playing", "against", "games", "score (95% interval)"]
    return markdown(header, [hosted_row(*each) for each in HOSTED])


TABLES = [ppo, hosted]
