"""Rebuilds the exam scores in docs/solving.md, and fails unless `perfect` scores 1."""

from typing import Any

from docs_tables import markdown, replace_table, with_interval
from ladder import LADDERS

import ludotheque
from ludotheque.evaluation.exam import PLAY, UNIFORM

POSITIONS = 2000
GAMES: list[tuple[str, dict[str, Any]]] = [
    ("cat_and_mouse", {}),
    ("dames", {}),
    ("dames", {"rules": "american"}),
    ("dames", {"rules": "czech"}),
    ("chinese_checkers", {"pegs": 3, "win_rule": "filled"}),
    ("solitaire", {}),
]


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


def main() -> None:
    rows, faults = [], []
    for name, options in GAMES:
        game = ludotheque.game(name, **options)
        title = " ".join([f"`{name}`", *(f"`{key}={value}`" for key, value in options.items())])
        reports = [ludotheque.exam(game, agent, POSITIONS) for agent in agents_for(game)]
        chances = [f"{reports[0].parts[kind].chance:.3f}" for kind in (PLAY, UNIFORM)]
        rows.append([title, "chance", *chances])
        for report in reports:
            parts = [report.parts[kind] for kind in (PLAY, UNIFORM)]
            scores = [with_interval(part.score, part.interval) for part in parts]
            rows.append(["", f"`{report.agent}`", *scores])
        if reports[-1].score != 1:
            faults.append(f"{title}: perfect scores {reports[-1].score}")
    header = ["game", "agent", "from sensible play", "drawn uniformly"]
    replace_table("solving.md", "exams", markdown(header, rows))
    if faults:
        raise SystemExit("\n".join(faults))


if __name__ == "__main__":
    main()
