"""How strong the agents are, and how fast the learners become so."""

import csv
import json
import os
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import ludotheque
from ludotheque.agents.policy import BASELINES_FOLDER, MASTERS_FOLDER
from ludotheque.evaluation.report import describe_interval
from ludotheque.networks.policy import Policy
from scripts.results import DOCS, markdown, title_of, unless, with_interval
from scripts.ship import shipped_runs
from tests.baseline_targets import TARGETS, measure, median_turns_to_win

THREADS = os.cpu_count() or 1
# The agent, its opponent, and the number of games.
MASTERS = {
    "dames": [("master", "baseline", 2000), ("master@1000", "alphabeta:6", 400)],
    "dames_american": [("master", "baseline", 2000)],
    "dames_american_huffing": [("master", "heuristic", 2000)],
    "dames_czech": [("master@1000", "alphabeta:6", 400)],
    "chinese_checkers": [("master", "baseline", 2000), ("master@200", "baseline", 600)],
    "chinese_checkers_3": [("master@200", "baseline", 600)],
    "chinese_checkers_4": [("master", "heuristic", 2000), ("master@200", "baseline", 600)],
    "chinese_checkers_5": [("master@200", "baseline", 600)],
    "chinese_checkers_6": [("master@200", "baseline", 600)],
    "mouse_race_2": [("master", "heuristic", 60_000), ("master@200", "heuristic", 60_000)],
    "mouse_race_3": [("master@200", "heuristic", 12_000)],
    "mouse_race": [("master@200", "heuristic", 12_000)],
}
FILLED = {"win_rule": "filled"}
# Game, options, games, the agent and its opponent. In Solitaire each plays the same starts alone.
SEARCHES: list[tuple[str, dict[str, Any], int, str, str]] = [
    ("dames", {"rules": "american"}, 200, "heuristic@20000", "alphabeta:8"),
    ("dames", {}, 1000, "baseline@200", "baseline"),
    ("dames", {}, 200, "heuristic@1000", "heuristic@100"),
    ("dames", {"rules": "american"}, 200, "heuristic@1000", "heuristic@100"),
    ("dames", {"rules": "czech"}, 200, "heuristic@1000", "heuristic@100"),
    ("cat_and_mouse", {}, 400, "heuristic@1000", "heuristic@100"),
    ("chinese_checkers", FILLED, 100, "heuristic@300", "heuristic@30"),
    ("chinese_checkers", FILLED | {"players": 4}, 100, "heuristic@300", "heuristic@30"),
    ("mouse_race", {"players": 2}, 10_000, "heuristic@100", "heuristic@10"),
    ("solitaire", {"pegs": 16}, 400, "heuristic@1000", "heuristic@100"),
]
# Game, options, games for each pairing, and agents from weakest to strongest.
LADDERS: list[tuple[str, dict[str, Any], int, list[str]]] = [
    ("cat_and_mouse", {}, 400, ["random", "heuristic", "mcts:1000", "alphabeta:6", "perfect"]),
    ("dames", {}, 200, ["random", "heuristic", "mcts:1000", "alphabeta:4", "master@1000"]),
    (
        "dames",
        {"rules": "american"},
        200,
        ["random", "heuristic", "alphabeta:4", "mcts:1000", "master@100", "master@2000"],
    ),
    (
        "chinese_checkers",
        {"win_rule": "filled"},
        200,
        ["random", "mcts:30", "heuristic", "alphabeta:2", "master@200"],
    ),
    ("mouse_race", {"players": 2}, 20_000, ["random", "heuristic", "master@200"]),
    ("solitaire", {"pegs": 16}, 400, ["random", "heuristic", "mcts:100", "perfect"]),
]
POSITIONS = 2000
EXAMS: list[tuple[str, dict[str, Any]]] = [
    ("cat_and_mouse", {}),
    ("dames", {}),
    ("dames", {"rules": "american"}),
    ("dames", {"rules": "czech"}),
    ("chinese_checkers", {"pegs": 3, "win_rule": "filled"}),
    ("solitaire", {}),
]
OPPONENT, GAMES, SEARCH = "alphabeta:4", 200, "@200"  # neither learner meets it
SNAPSHOTS = (1, 2, 4, 8, 16, 24)


def score(game: ludotheque.Game[Any], agents: list[str], games: int) -> str:
    result = ludotheque.evaluate(game, agents, games, threads=THREADS).agents[0]
    return with_interval(result.score, result.interval)


def baselines() -> str:
    rows = []
    for name, run in shipped_runs(BASELINES_FOLDER).items():
        heading = [f"`{name}`", f"{run['steps'] / 1e6:.0f}M", run["minutes"]]
        for target in TARGETS[name]:
            report = measure(name, target, target.games)
            result = report.agents[0]
            figure = with_interval(result.score, result.interval)
            rows.append([*heading, target.what, f"{report.games:,}", figure])
            heading = ["", "", ""]
        for opening in (0, 4) if name == "chinese_checkers" else ():
            what = f"median turns to win, with {opening} random opening moves"
            turns = f"{median_turns_to_win(2000, opening_moves=opening):g}"
            rows.append([*heading, what, "2,000", turns])
    header = ["config", "steps", "minutes", "test", "games", "score (95% interval)"]
    return markdown(header, rows)


def masters() -> str:
    rows = []
    for name, matches in MASTERS.items():
        run = shipped_runs(MASTERS_FOLDER)[name]
        policy = Policy.load(MASTERS_FOLDER / f"{name}.safetensors")
        game = ludotheque.game(policy.game, **policy.options)
        heading = [f"`master_{name}`", f"{run['steps'] / 1e6:.0f}M", run["cpu_minutes"]]
        for *agents, games in matches:
            figure = score(game, agents, games)
            rows.append([*heading, *(f"`{each}`" for each in agents), f"{games:,}", figure])
            heading = ["", "", ""]
    header = ["config", "steps", "CPU minutes", "agent", "against", "games", "score (95% interval)"]
    return markdown(header, rows)


def strength() -> str:
    """What a larger search gains in a match against a smaller one."""
    rows = []
    for name, options, games, agent, opponent in SEARCHES:
        game = ludotheque.game(name, **options)
        title = title_of(name, options)
        if game.solo:
            result = " against ".join(score(game, [each], games) for each in (agent, opponent))
        else:
            result = score(game, [agent, opponent], games)
        rows.append([title, f"`{agent}`", f"`{opponent}`", f"{games:,}", result])
        print(*rows[-1], flush=True)
    header = ["game", "agent", "against", "games", "score (95% interval)"]
    return markdown(header, rows)


def ladder() -> str:
    rows, faults = [], []
    for name, options, games, agents in LADDERS:
        game = ludotheque.game(name, **options)
        standings = ludotheque.tournament(game, agents, games, threads=THREADS)
        print(standings, end="\n\n", flush=True)
        rated = {agent.name: agent for agent in standings.agents}
        against_random = list(rated).index("random")
        title = title_of(name, options)
        for spec in agents:
            agent = rated[spec]
            won = agent.scores[against_random]
            rating = f"{agent.rating:z.0f} ({describe_interval(agent.interval, 0)})"
            heading = [title, games] if spec == agents[0] else ["", ""]
            rows.append([*heading, f"`{spec}`", rating, "" if won is None else f"{won:.3f}"])
        faults += [
            f"{title}: {stronger} is not clearly above {weaker}"
            for weaker, stronger in pairwise(agents)
            if rated[stronger].interval[0] <= rated[weaker].interval[1]
        ]
    header = ["game", "games a pairing", "agent", "rating (95% interval)", "against `random`"]
    return unless(faults, markdown(header, rows))


def agents_for(game: ludotheque.Game[Any]) -> list[ludotheque.Agent]:
    """The ladder's and the shipped ones, of those that exist for these options."""
    ladders = [spec for name, *_, specs in LADDERS if name == game.name for spec in specs]
    shipped = ["baseline", "master", "perfect"]
    ladders = [spec for spec in ladders if "master" not in spec]  # its search reads the answers
    if game.solver().is_whole:  # where the master is `perfect`
        shipped.remove("master")
    agents = []
    for spec in dict.fromkeys([*(spec for spec in ladders if spec not in shipped), *shipped]):
        try:
            agents.append(ludotheque.agent(spec, game))
        except ludotheque.InputError as error:
            print(f"skipping {spec}: {error}")
    return agents


def exams() -> str:
    """The built-in agents' scores in both halves of the exam."""
    rows, faults = [], []
    for name, options in EXAMS:
        game = ludotheque.game(name, **options)
        title = title_of(name, options)
        reports = [ludotheque.exam(game, agent, POSITIONS) for agent in agents_for(game)]
        chances = [f"{reports[0].parts[kind].chance:.3f}" for kind in ("play", "uniform")]
        rows.append([title, "chance", *chances])
        for report in [each for each in reports if each.agent not in ("random", "perfect")]:
            parts = [report.parts[kind] for kind in ("play", "uniform")]
            scores = [with_interval(part.score, part.interval) for part in parts]
            rows.append(["", f"`{report.agent}`", *scores])
        if reports[-1].score != 1:
            faults.append(f"{title}: perfect scores {reports[-1].score}")
    header = ["game", "agent", "from sensible play", "drawn uniformly"]
    return unless(faults, markdown(header, rows))


def snapshots(run: Path) -> list[tuple[float, Path]]:
    """Some of a run's snapshots, each after the CPU seconds that it took."""
    with (run / "metrics.csv").open() as file:
        rows = [(float(row["steps"]), float(row["cpu_seconds"])) for row in csv.DictReader(file)]
    paths = sorted((run / "snapshots").iterdir())
    steps, seconds = np.transpose(rows)
    return [(np.interp(int(paths[n].stem), steps, seconds), paths[n]) for n in SNAPSHOTS]


def finished(run: Path) -> tuple[float, Path]:
    return json.loads((run / "summary.json").read_text("utf-8"))["cpu_seconds"], run


def draw_curves(ppo: Path, *alphazero: Path) -> None:
    """Strength against training time, for a PPO run's snapshots and whole AlphaZero runs."""
    figure = Figure(figsize=(7.5, 4.2), layout="constrained")
    axes = figure.subplots()
    learners = {"AlphaZero": sorted(map(finished, alphazero)), "PPO": snapshots(ppo)}
    for index, (learner, points) in enumerate(learners.items()):
        minutes = [seconds / 60 for seconds, _ in points]
        for search, style in ((SEARCH, "o-"), ("", "o--")):
            results = [
                ludotheque.evaluate(
                    "dames", [f"{path}{search}", OPPONENT], GAMES, threads=THREADS
                ).agents[0]
                for _, path in points
            ]
            scores, label = [each.score for each in results], f"{learner} {search or 'alone'}"
            axes.plot(minutes, scores, style, color=f"C{index}", label=label, markersize=4)
            low, high = np.transpose([each.interval for each in results])
            axes.fill_between(minutes, low, high, color=f"C{index}", alpha=0.15, linewidth=0)
            print(label, *(f"{at:.1f}: {y:.3f}" for at, y in zip(minutes, scores, strict=True)))
    axes.set(xscale="log", ylim=(0, 1), xlabel="CPU minutes of training")
    axes.set(ylabel=f"score against {OPPONENT}", title="Dames, with the leaflet's rules")
    ticks = [0.25, 0.5, 1, 2, 5, 10, 20, 50]
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(DOCS / "images/learning.png", dpi=110)


TABLES = (baselines, masters, strength, ladder, exams)
