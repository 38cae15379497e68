"""Ships finished runs as masters, and rebuilds the table of their results in docs/alphazero.md.

Train a config first (`ludotheque train master_NAME`), then pass its run folder as NAME=FOLDER. With
no argument, only the table is rebuilt.
"""

import os
import sys

from baselines import ship, shipped_runs
from docs_tables import markdown, replace_table, with_interval

import ludotheque
from ludotheque.agents.shipped import MASTERS_FOLDER
from ludotheque.networks.policy import Policy

# The agent, its opponent, and the number of games.
MATCHES = {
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


def main() -> None:
    ship(sys.argv[1:], MASTERS_FOLDER)
    rows = []
    for name, matches in MATCHES.items():
        run = shipped_runs(MASTERS_FOLDER)[name]
        policy = Policy.load(MASTERS_FOLDER / f"{name}.safetensors")
        game = ludotheque.game(policy.game, **policy.options)
        heading = [f"`master_{name}`", f"{run['steps'] / 1e6:.0f}M", run["cpu_minutes"]]
        for *agents, games in matches:
            result = ludotheque.evaluate(game, agents, games, threads=os.cpu_count() or 1).agents[0]
            score = with_interval(result.score, result.interval)
            rows.append([*heading, *(f"`{each}`" for each in agents), f"{games:,}", score])
            heading = ["", "", ""]
    header = ["config", "steps", "CPU minutes", "agent", "against", "games", "score (95% interval)"]
    replace_table("alphazero.md", "masters", markdown(header, rows))


if __name__ == "__main__":
    main()
