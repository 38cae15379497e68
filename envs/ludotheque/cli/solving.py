"""The commands that measure an agent against best play: `exploit`, `solve` and `exam`."""

import argparse
import sys
from dataclasses import asdict
from typing import Any

import numpy as np

from ludotheque.agents import make_agent
from ludotheque.agents.perfect import PerfectAgent, TreeHistory, any_solver_for, needs_equilibrium
from ludotheque.attacks.exact import QUERIES
from ludotheque.attacks.exploit import AUTO, MINUTES, exploit
from ludotheque.attacks.report import METHODS
from ludotheque.cli import arguments, html_output, printing
from ludotheque.core.game import Game
from ludotheque.evaluation.exam import POSITIONS, exam
from ludotheque.records.files import RecordFile
from ludotheque.solving.answers import Solution, decode
from ludotheque.solving.equilibrium import Equilibrium, equilibrium_of
from ludotheque.solving.retrograde import usual_threads
from ludotheque.solving.solver import Oracle, codes_of
from ludotheque.solving.table_files import BuildsTables, Survey, size_text
from ludotheque.support.errors import InputError
from ludotheque.support.options import whole_number
from ludotheque.support.text import ResultTable, format_table, printable
from ludotheque.support.threads import MAX_THREADS

_SITUATIONS_SHOWN = 60
_LEAST_SHOWN = 0.005  # the probability of an action


def configure_exploit(parser: argparse.ArgumentParser) -> None:
    arguments.add_game(parser)
    parser.add_argument("agent", metavar="AGENT", help=arguments.AGENT_HELP)
    parser.add_argument(
        "--method",
        default=AUTO,
        metavar="|".join(METHODS),
        help="compute a best response, search for winning lines, or train an attacker "
        "(default: the first of these that suits the game)",
    )
    parser.add_argument(
        "--starts",
        metavar="N",
        help="how many games the attacker plays against the agent (default 100, or thousands "
        "with --method learn in a game of chance)",
    )
    parser.add_argument(
        "--queries",
        default=QUERIES,
        metavar="N",
        help="with --method search, ask the agent for its move in at most N positions for "
        f"each of the --starts games (default {QUERIES})",
    )
    parser.add_argument(
        "--minutes",
        default=MINUTES,
        metavar="M",
        help=f"with --method learn, train the attacker for M minutes (default {MINUTES})",
    )
    parser.add_argument(
        "--seed", default=0, metavar="S", help="the random seed of the attack (default 0)"
    )
    arguments.add_agent_settings(parser)
    parser.add_argument(
        "--record", metavar="FILE", help="write the games that the agent lost to a new file"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    html_output.add_settings(parser)


def run_exploit(given: argparse.Namespace) -> None:
    """Make the attack that the `given` arguments describe, and print its report."""
    game = arguments.game_from(given.game, given.option, [given.agent])
    page = html_output.match_page(given, game)
    file = None if given.record is None else RecordFile(given.record, game)
    names = ("method", "starts", "queries", "minutes", "sample", "seed", "trust")
    settings = {name: getattr(given, name) for name in names}
    found = exploit(game, given.agent, **settings, progress=True)
    with printing.even_if_unread():  # first, so that a full disk cannot cost the report
        printing.print_result(found, given.json)
    if found.records and file:
        file.save(found.records)
    if not found.records and (file or page):
        print(f"{printable(found.agent)} lost no game, so none is written", file=sys.stderr)
    if found.records and page:
        victim = make_agent(given.agent, game, sample=given.sample, trust=given.trust)
        shown = found.table(), found.records, found.beaten, {found.agent: victim}
        page.write_games("Attack", *shown, summary=found.summary)
    if found.is_partial:
        raise KeyboardInterrupt("The report has what was found so far.")


def configure_solve(parser: argparse.ArgumentParser) -> None:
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


def _by_solver(game: Game[Any], pieces: Any, threads: int) -> tuple[dict[str, Any], str]:
    """Build the game's table, if it has one, and solve its start. Return the JSON and the text."""
    solver = any_solver_for(game, "`ludotheque solve`")
    content: dict[str, Any] = {}
    paragraphs = []
    if isinstance(solver, BuildsTables):
        survey = solver.build_table(pieces, threads)
        content |= {**asdict(survey), "path": str(survey.path)}
        paragraphs.append(_survey_text(survey))
    start = game.initial_state(0)
    content["start"] = None
    if solution := decode(codes_of(game, solver, start.data)[0]):
        line = PerfectAgent(game).best_line(start)
        content["start"] = {"position": start.text(), **asdict(solution), "line": line}
        verdict = _verdict(solution, start.current_player, game.players)
        paragraphs.append(f"From {start.text()}, {verdict}:\n  {' '.join(line)}")
    elif game.options["position"] and isinstance(solver, Oracle):
        paragraphs.append(f"{start.text()} has no answer: {solver.limits()}.")
    return content, "\n\n".join(paragraphs)


def _situation(solved: Equilibrium, info: int) -> dict[str, Any]:
    """Return an information state of an equilibrium, for JSON."""
    tree = solved.tree
    return {
        "seat": tree.state_of(info).current_player,
        "situation": tree.describe(info),
        "reached": float(solved.reach[info]),
        "plays": tree.by_action(info, solved.strategy),
        "values": tree.by_action(info, solved.action_values),
    }


def _equilibrium_content(solved: Equilibrium) -> dict[str, Any]:
    return {
        "values": solved.gains.values.tolist(),
        "exploitability": solved.gains.exploitability,
        "path": str(solved.path) if solved.path.exists() else None,
        "strategy": [_situation(solved, info) for info in range(len(solved.reach))],
    }


def _equilibrium_table(solved: Equilibrium) -> ResultTable:
    """Return the strategy in the situations that are likeliest to arise."""
    tree, gains, rows, notes = solved.tree, solved.gains, {}, []
    for info in np.argsort(-solved.reach, kind="stable")[:_SITUATIONS_SHOWN].tolist():
        history, each = TreeHistory(tree, tree.first_nodes[info]), _situation(solved, info)
        moves = history.moves_seen_by(each["seat"], len(history.actions))
        plays = (f"{text} {p:.0%}" for text, p in each["plays"].items() if p >= _LEAST_SHOWN)
        row = [", ".join(moves), each["situation"], ", ".join(plays), f"{each['reached']:.1%}"]
        rows[len(moves), *row[:2], info] = [each["seat"], *row]
    title = [
        f"{tree.game.name}: an equilibrium, with an exploitability of {gains.exploitability:.6f}",
        "The value is {:+z.4f} for player_0 and {:+z.4f} for player_1.".format(*gains.values),
    ]
    if (count := len(solved.reach)) > len(rows):
        notes.append(f"These are the likeliest of {count:,} situations; --json lists them all.")
    if solved.path.exists():
        notes.append(f"Stored in {solved.path}.")
    header = ["seat", "after", "sees", "plays", "arises"]
    return ResultTable(header, [rows[key] for key in sorted(rows)], 4, title, notes)


def run_solve(given: argparse.Namespace) -> None:
    """Solve the game of the `given` arguments, and print the answer."""
    game = arguments.game_from(given.game, given.option)
    threads = whole_number("--threads", given.threads, 1, MAX_THREADS)
    if given.pieces is not None and not isinstance(game.solver(), BuildsTables):
        raise InputError(f"{game.name} keeps no tables, so it takes no --pieces")
    heading = {"game": game.name, "options": game.changed_options()}
    if not needs_equilibrium(game):
        content, text = _by_solver(game, given.pieces, threads)
        if given.json:
            printing.print_json(heading | content)
        else:
            print(text)
    elif given.json:
        printing.print_json(heading | _equilibrium_content(equilibrium_of(game)))
    else:
        print(_equilibrium_table(equilibrium_of(game)))


def configure_exam(parser: argparse.ArgumentParser) -> None:
    arguments.add_game(parser)
    parser.add_argument("agent", metavar="AGENT", help=arguments.AGENT_HELP)
    parser.add_argument(
        "--positions",
        default=POSITIONS,
        metavar="N",
        help=f"how many positions to ask about (default {POSITIONS})",
    )
    parser.add_argument(
        "--seed",
        default=0,
        metavar="S",
        help="the random seed that chooses the positions (default 0)",
    )
    arguments.add_agent_settings(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")


def run_exam(given: argparse.Namespace) -> None:
    """Hold the exam that the `given` arguments describe, and print its report."""
    report = exam(
        arguments.game_from(given.game, given.option, [given.agent]),
        given.agent,
        given.positions,
        given.seed,
        sample=given.sample,
        trust=given.trust,
    )
    printing.print_result(report, given.json)
