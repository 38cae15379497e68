"""Rebuilds the ladder of agents in docs/evaluation.md, and fails if a game's is out of order."""

import os
from itertools import pairwise
from typing import Any

from docs_tables import markdown, replace_table

import ludotheque
from ludotheque.evaluation.report import describe_interval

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


def main() -> None:
    rows, faults = [], []
    for name, options, games, agents in LADDERS:
        game = ludotheque.game(name, **options)
        standings = ludotheque.tournament(game, agents, games, threads=os.cpu_count() or 1)
        print(standings, end="\n\n", flush=True)
        rated = {agent.name: agent for agent in standings.agents}
        against_random = list(rated).index("random")
        title = " ".join([f"`{name}`", *(f"`{key}={value}`" for key, value in options.items())])
        for spec in agents:
            agent = rated[spec]
            score = agent.scores[against_random]
            rating = f"{agent.rating:z.0f} ({describe_interval(agent.interval, 0)})"
            heading = [title, games] if spec == agents[0] else ["", ""]
            rows.append([*heading, f"`{spec}`", rating, "" if score is None else f"{score:.3f}"])
        faults += [
            f"{title}: {stronger} is not clearly above {weaker}"
            for weaker, stronger in pairwise(agents)
            if rated[stronger].interval[0] <= rated[weaker].interval[1]
        ]
    header = ["game", "games a pairing", "agent", "rating (95% interval)", "against `random`"]
    replace_table("evaluation.md", "ladder", markdown(header, rows))
    if faults:
        raise SystemExit("\n".join(faults))


if __name__ == "__main__":
    main()
