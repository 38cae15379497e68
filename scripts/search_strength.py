"""Rebuilds the table of docs/search.md: what a search gains, and ten times its budget."""

import os
from typing import Any

from docs_tables import markdown, replace_table, with_interval

import ludotheque

FILLED = {"win_rule": "filled"}
# Game, options, games, the agent and its opponent. In Solitaire each plays the same starts alone.
MATCHES: list[tuple[str, dict[str, Any], int, str, str]] = [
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


def score(game: ludotheque.Game[Any], agents: list[str], games: int) -> str:
    result = ludotheque.evaluate(game, agents, games, threads=os.cpu_count() or 1).agents[0]
    return with_interval(result.score, result.interval)


def main() -> None:
    rows = []
    for name, options, games, agent, opponent in MATCHES:
        game = ludotheque.game(name, **options)
        title = " ".join([f"`{name}`", *(f"`{key}={value}`" for key, value in options.items())])
        if game.solo:
            result = " against ".join(score(game, [each], games) for each in (agent, opponent))
        else:
            result = score(game, [agent, opponent], games)
        rows.append([title, f"`{agent}`", f"`{opponent}`", f"{games:,}", result])
        print(*rows[-1], flush=True)
    header = ["game", "agent", "against", "games", "score (95% interval)"]
    replace_table("search.md", "strength", markdown(header, rows))


if __name__ == "__main__":
    main()
