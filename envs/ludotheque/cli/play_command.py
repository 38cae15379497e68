"""Play a game yourself, in the terminal, in a window or in a browser."""

import argparse
import contextlib
from typing import Any

from ludotheque.agents import make_agent
from ludotheque.agents.base import Agent
from ludotheque.agents.perfect import PerfectAgent
from ludotheque.cli import arguments, printing
from ludotheque.cli.play_seats import fill_seats, named_players
from ludotheque.core.chance import check_seed
from ludotheque.core.game import Game
from ludotheque.core.record import Record
from ludotheque.evaluation.entrants import agent_warnings
from ludotheque.games import GAMES, game_class
from ludotheque.play.levels import LEVELS, agent_at
from ludotheque.play.session import HUMAN, Session
from ludotheque.play.terminal import TerminalGame
from ludotheque.play.web import LOOPBACK
from ludotheque.records.files import RecordFile, read_records
from ludotheque.review.judge import solver_warnings
from ludotheque.support.errors import InputError
from ludotheque.support.text import printable
from ludotheque.viewer import require_extra


def configure(parser: argparse.ArgumentParser) -> None:
    """Give the `parser` this command's arguments."""
    game = parser.add_argument(
        "game", metavar="GAME", help=f"{', '.join(GAMES)} or module:Class; optional with --web"
    )
    arguments.add_options(parser)
    agents = parser.add_argument(
        "agents",
        metavar="AGENT",
        nargs="+",
        default=[],
        help=f"your opponents (default: baseline, or the level medium with --web). Each is "
        f"{arguments.AGENT_HELP}. "
        f"For several people, list the player of every seat, yours too, with {HUMAN} for a person",
    )
    # With nargs="?" and "*", argparse would refuse those that follow a flag.
    game.required = agents.required = False
    parser.add_argument(
        "--level",
        metavar="LEVEL",
        help="instead of naming an AGENT, choose a difficulty; from weakest to strongest: "
        + ", ".join(LEVELS),
    )
    parser.add_argument("--seat", metavar="N", help="your seat (default 0)")
    parser.add_argument(
        "--seed",
        metavar="S",
        help="the random seed of the deal, the dice and the agents (default: a new one)",
    )
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--window", action="store_true", help="play in a window, with the mouse")
    where.add_argument("--web", action="store_true", help="start a server, and play in a browser")
    parser.add_argument("--port", metavar="N", help="the server's port (default: any free one)")
    parser.add_argument(
        "--host", metavar="H", help=f"the address that the server listens on (default {LOOPBACK})"
    )
    parser.add_argument(
        "--no-browser",
        action="store_true",
        help="print the server's link, but do not open a browser",
    )
    parser.add_argument(
        "--record", metavar="FILE", help="save the game in a new file after every move"
    )
    parser.add_argument(
        "--resume", metavar="FILE", help="continue the game that is saved in this file"
    )
    arguments.add_agent_settings(parser)


def _saved_game(given: argparse.Namespace) -> Record:
    if given.option or given.seed is not None:
        raise InputError("a saved game has its own options and seed, so --resume takes neither")
    kind = game_class(given.game)  # first, since a user's game must be known to be read
    records = read_records(given.resume)
    if len(records) > 1:
        raise InputError(
            f"{given.resume} holds {len(records)} games; take one out with "
            "`ludotheque replay FILE --game N --out NEW_FILE`"
        )
    if records[0].game.name != kind.name:
        raise InputError(f"{given.resume} is a game of {records[0].game.name}")
    return records[0]


def _default_agent(game: Game[Any]) -> str:
    try:
        make_agent("baseline", game)
    except InputError:
        print("No baseline fits this game and its options, so heuristic stands in for it.")
        return "heuristic"
    return "baseline"


def _session(given: argparse.Namespace) -> Session:
    names, agents, level = named_players(given)
    saved = _saved_game(given) if given.resume else None
    game = saved.game if saved else arguments.game_from(given.game, given.option, agents)
    seed = saved.seed if saved else check_seed(given.seed)
    file = None if given.record is None else RecordFile(given.record, game)
    if saved and not names and given.seat is None and HUMAN in saved.agents:
        # People keep their seats. Agents are never loaded on a file's word, as they may run code.
        names = [HUMAN if name == HUMAN else "" for name in saved.agents]
    if level and game.solo:
        raise InputError(f"{game.name} has no opponent, so it has no levels")
    agents = agents or [level or _default_agent(game)]

    def agent(name: str, number: int) -> Agent:
        if level:
            return agent_at(level, game, seed + number)
        return make_agent(name, game, seed + number, sample=given.sample, trust=given.trust)

    seats = [
        None if name == HUMAN else agent(name or agents[-1], seat)
        for seat, name in enumerate(fill_seats(game, names, given.seat, agents[-1]))
    ]
    opponents = [each for each in seats if each is not None]
    printing.warn(agent_warnings(game, opponents) + solver_warnings(game))
    for opponent in opponents:
        if isinstance(opponent, PerfectAgent) and not saved:
            opponent.check_start()
    session = Session(game, seed, seats, None if level else agent(agents[0], game.players), file)
    if saved:
        session.resume(saved)
    return session


def _play_in_window(session: Session) -> None:
    require_extra()
    from ludotheque.play.windowed import WindowGame
    from ludotheque.viewer.window import Window

    with contextlib.closing(Window(session.game.name)) as window:
        WindowGame(session, window).run()


def run(given: argparse.Namespace) -> None:
    """Run the command with the `given` arguments."""
    if given.web:
        from ludotheque.cli.play_in_browser import serve  # no other command needs a server

        serve(given)
        return
    if given.port is not None or given.host is not None or given.no_browser:
        raise InputError("--port, --host and --no-browser need --web")
    if given.game is None:
        raise InputError("name a GAME to play, or choose one in a browser with --web")
    session = _session(given)
    try:
        if given.window:
            _play_in_window(session)
        else:
            TerminalGame(session).run()
    finally:  # also after Ctrl-C, or an agent's fault
        if given.record is not None and session.history:
            print(printable(session.save()))
