"""Solve a game or its endgames, and say who wins with best play."""

import argparse
import json
from dataclasses import asdict
from typing import Any

from ludotheque.agents.perfect import PerfectAgent, any_solver_for
from ludotheque.cli import arguments
from ludotheque.solving.answers import Solution, decode
from ludotheque.solving.census import BuildsTables, Survey
from ludotheque.solving.retrograde import usual_threads
from ludotheque.solving.solver import Oracle, codes_of
from ludotheque.solving.table_files import size_text
from ludotheque.support.errors import InputError
from ludotheque.support.options import whole_number
from ludotheque.support.text import format_table, printable
from ludotheque.support.threads import MAX_THREADS


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's arguments to `parser`."""
    arguments.add_game(parser)
    parser.add_argument(
        "--pieces", metavar="N", help="solve the endgames of up to N pieces (default 4)"
    )
    parser.add_argument(
        "--threads",
        default=usual_threads(),
        metavar="N",
        help="build the tablebase on N threads (default: one for each core, up to 16)",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")


def _survey_text(survey: Survey) -> str:
    header = ["table", "positions", "wins", "draws", "losses", "longest win", "from"]
    rows = [
        [each.name]
        + [f"{count:,}" for count in (each.positions, each.wins, each.draws, each.losses)]
        + [str(each.longest_win), str(each.longest_win_from)]
        for each in survey.counts
    ]
    stored = f"Stored in {printable(survey.path)} ({size_text(survey.path.stat().st_size)})."
    return "\n".join([format_table(header, rows), "", *survey.notes, stored])


def _verdict(solution: Solution, mover: int, players: int) -> str:
    if solution.result == "draw":
        return "a draw"
    moves = "" if solution.distance is None else f" in {solution.distance} moves"
    if solution.result == "loss" and players != 2:
        return f"player_{mover} loses{moves}"
    winner = mover if solution.result == "win" else 1 - mover
    return f"player_{winner} wins{moves}".replace(" 1 moves", " 1 move")


def run(given: argparse.Namespace) -> None:
    """Build and print what the `given` arguments ask for."""
    game = arguments.game_from(given.game, given.option)
    solver = any_solver_for(game, "`ludotheque solve`")
    threads = whole_number("--threads", given.threads, 1, MAX_THREADS)
    content: dict[str, Any] = {"game": game.name, "options": game.changed_options()}
    paragraphs = []
    if isinstance(solver, BuildsTables):
        survey = solver.build_table(given.pieces, threads)
        content |= {**asdict(survey), "path": str(survey.path)}
        paragraphs.append(_survey_text(survey))
    elif given.pieces is not None:
        raise InputError(f"{game.name} keeps no tables, so it takes no --pieces")

    start = game.initial_state(0)
    content["start"] = None
    if solution := decode(codes_of(game, solver, start.data)[0]):
        line = PerfectAgent(game).best_line(start)
        content["start"] = {"position": start.text(), **asdict(solution), "line": line}
        verdict = _verdict(solution, start.current_player, game.players)
        paragraphs.append(f"From {start.text()}, {verdict}:\n  {' '.join(line)}")
    elif game.options["position"] and isinstance(solver, Oracle):
        paragraphs.append(f"{start.text()} has no answer: {solver.limits()}.")
    print(json.dumps(content, indent=2) if given.json else "\n\n".join(paragraphs))
