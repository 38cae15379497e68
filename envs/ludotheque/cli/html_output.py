"""The `--html` flag of `analyse`, `evaluate`, `tournament` and `exploit`."""

import argparse
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from ludotheque.agents import is_users, make_agent
from ludotheque.agents.base import Agent
from ludotheque.cli import printing
from ludotheque.core.game import Game
from ludotheque.core.record import Record
from ludotheque.evaluation.report import Report, Standings
from ludotheque.review.games import judge_if_any, page_of_match
from ludotheque.review.page import KEPT_GAMES, MOST_GAMES, Front
from ludotheque.support.errors import InputError
from ludotheque.support.files import NewFile
from ludotheque.support.options import whole_number
from ludotheque.support.text import ResultTable, printable


def add_settings(parser: argparse.ArgumentParser) -> None:
    """Add `--html` and the flags that go with it to a command's `parser`."""
    parser.add_argument(
        "--html",
        metavar="OUT",
        help="write a new HTML file that shows the games, with their mistakes marked",
    )
    parser.add_argument(
        "--html-games",
        metavar="N",
        help=f"show at most N games in the HTML file (default {KEPT_GAMES})",
    )
    parser.add_argument(
        "--judge",
        metavar="AGENT",
        help="the agent that finds the mistakes for --html and analyse; it changes no score "
        "(default: an equilibrium, or a search with master or else heuristic)",
    )


def kept_games(given: argparse.Namespace) -> int:
    """How many games the page of the `given` arguments may keep."""
    if given.html_games is None:
        return KEPT_GAMES
    if given.html is None:
        raise InputError("--html-games needs --html")
    return whole_number("--html-games", given.html_games, 1, MOST_GAMES)


def announce(file: NewFile) -> None:
    """Say that the `file` is written, where it will not spoil JSON or CSV."""
    print(f"wrote {printable(file.path)}", file=sys.stderr)


class MatchPage:
    """The page that the `given` arguments ask for, checked before any `game` is played."""

    def __init__(self, given: argparse.Namespace, game: Game[Any]) -> None:
        self.keep = kept_games(given)
        self._file = NewFile(given.html)
        if (record := getattr(given, "record", None)) and self._file.is_named(record):
            raise InputError("--html and --record name the same file")
        self._judge, self._warnings = judge_if_any(given.judge, game, given.trust)
        self._given, self._game = given, game
        printing.warn(self._warnings)

    def write(self, result: Report | Standings) -> None:
        """Judge the games that the `result` kept, and write the page."""
        given, game = self._given, self._game
        specs = dict.fromkeys(filter(None, [*given.agents, getattr(given, "anchor", None)]))
        # Under a clock, a user's agent may hang or exit, so it never runs in this process.
        is_timed = result.settings.move_time is not None
        safe = [spec for spec in specs if not (is_timed and is_users(spec))]
        made = (make_agent(spec, game, trust=given.trust) for spec in safe)
        by_name = {agent.name: agent for agent in made}
        agents = {  # an agent that plays twice is numbered
            entry.name: by_name.get(entry.name) or by_name.get(entry.name.rpartition(" #")[0])
            for entry in result.agents
        }
        first, games = result.agents[0].name, f"{result.games:,} games"
        title, numbers, summary = "Tournament", None, f"{first} came first, in {games}."
        if isinstance(result, Report):
            title, numbers, tally = "Match", result.record_numbers, result.agents[0]
            counts = f"won {tally.wins:,}, drew {tally.draws:,} and lost {tally.losses:,}"
            summary = f"Of {games}, {first} {counts}."
        self.write_games(
            title, result.table(), result.records, result.games, agents, numbers, summary
        )

    def write_games(
        self,
        title: str,
        table: ResultTable,
        records: Sequence[Record],
        played: int,
        agents: Mapping[str, Agent | None],
        numbers: Sequence[int] | None = None,
        summary: str = "",
    ) -> None:
        """Write the page for as many of the `records` as it may keep. See `page_of_match`."""
        records, numbers = records[: self.keep], numbers and numbers[: self.keep]
        front = Front(title, table, summary, self._warnings)
        self._file.write(page_of_match(front, records, played, agents, self._judge, numbers))
        announce(self._file)


def match_page(given: argparse.Namespace, game: Game[Any]) -> MatchPage | None:
    """The page of a match of `game`, if the `given` arguments ask for one."""
    if given.html is not None:
        return MatchPage(given, game)
    if given.judge is not None or given.html_games is not None:
        raise InputError("--judge and --html-games need --html")
    return None
