"""The command `play`, in a terminal, a window or a browser."""

import argparse
import contextlib
import sys
import threading
import webbrowser
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ludotheque.agents.entrants import agent_warnings
from ludotheque.cli import arguments, printing
from ludotheque.core.chance import check_seed
from ludotheque.core.game import Game
from ludotheque.core.record import UNFINISHED, Record
from ludotheque.games import load_installed
from ludotheque.play.session import HUMAN, LEVELS, USUAL_LEVEL, Roster, Session
from ludotheque.play.terminal import TerminalGame
from ludotheque.play.web import LOOPBACK
from ludotheque.play.web.sessions import Hall, Lobby
from ludotheque.play.windowed import WindowGame
from ludotheque.records.files import ResumedFile, read_records, resumed
from ludotheque.render import require_extra
from ludotheque.review.judge import solver_warnings
from ludotheque.support.errors import InputError, import_extra
from ludotheque.support.options import one_of, whole_number
from ludotheque.support.text import printable


def configure_play(parser: argparse.ArgumentParser) -> None:
    """Give the `parser` this command's arguments."""
    game = parser.add_argument(
        "game", metavar="GAME", help=f"{arguments.GAME_HELP}; optional with --web"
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
        "--record",
        metavar="FILE",
        help="save every move in this file, and go on with what is unfinished in it",
    )
    parser.add_argument(
        "--resume", metavar="FILE", help="continue the game that is saved in this file"
    )
    arguments.add_encoding(parser)
    arguments.add_agent_settings(parser)


def _named_players(given: argparse.Namespace) -> tuple[list[str], Roster, str | None]:
    """Return the names that were given for the seats, the agents among them, and the level."""
    names = [HUMAN if name.strip().lower() == HUMAN else name for name in given.agents]
    agents = tuple(name for name in names if name != HUMAN)
    level = None if given.level is None else one_of("level", given.level, LEVELS)
    if level and agents:
        raise InputError("--level chooses your opponents, so name no agent with it")
    return names, Roster(agents, given.sample, given.trust), level


def _fill_seats(game: Game[Any], names: list[str], seat: str | None, filler: str) -> list[str]:
    """Return a choice for each seat: the `names`, a person in `seat`, and then the `filler`."""
    if HUMAN in names and seat is not None:
        raise InputError(f"give either --seat or a list of seats with {HUMAN}, not both")
    if game.solo and HUMAN not in names:
        names = names[1:]  # the agent only gives hints
    seats = names + [filler] * (game.players - len(names) - (HUMAN not in names))
    if HUMAN not in names:
        seats.insert(whole_number("--seat", seat or 0, 0, game.players - 1), HUMAN)
    if len(seats) > game.players:
        raise InputError(f"{game!r} has {game.players} seats, yours included, not {len(seats)}")
    return seats


@contextlib.contextmanager
def _files(
    given: argparse.Namespace, game: Game[Any] | None
) -> Iterator[tuple[ResumedFile | None, list[Record]]]:
    """Open the file of `--record`, and read the games of `--resume`, or else those of that file."""
    with contextlib.ExitStack() as stack:
        file, records = None, []
        if given.record is not None:
            file = stack.enter_context(
                resumed(given.record, given.encoding, game, trust=given.trust)
            )
            records = file.records
        if given.resume and not (file and records and file.is_named(given.resume)):
            if records:
                raise InputError(f"{given.record} holds other games; record in another file")
            records = read_records(given.resume, encoding=given.encoding, trust=given.trust)
        yield file, records


def _lobby(given: argparse.Namespace) -> Lobby:
    names, roster, level = _named_players(given)
    load_installed()
    seed = None if given.seed is None else check_seed(given.seed)
    lobby, agents = Lobby(roster, level or USUAL_LEVEL, seed), roster.named
    if given.game is None:
        if given.option or given.seat is not None:
            raise InputError("--option and --seat need a GAME")
        return lobby
    game = arguments.game_from(given.game, given.option, agents)
    # A mistake in a name should stop the command, and not wait for the first game.
    made = (roster.make(name, game, 0) for name in dict.fromkeys(agents))
    printing.warn(agent_warnings(game, [agent for agent in made if agent]))
    is_too_long = HUMAN not in names and len(names) >= game.players  # they are only on offer
    seated = names[: game.players - 1] if is_too_long else names
    seating = _fill_seats(game, seated, given.seat, lobby.usual_opponent(game))
    return replace(lobby, game=game, seating=seating)


def _serve(given: argparse.Namespace) -> None:
    server_module = import_extra("ludotheque.play.web.server", "web")
    port, lobby = whole_number("--port", given.port or 0, 0, 65535), _lobby(given)
    with _files(given, None) as (file, records):
        hall = Hall(lobby, file)
        server = server_module.Server(hall, given.host or LOOPBACK, port)
        hall.resume(records)
        if records:
            print(
                f"Reopened {len(hall.rooms())} of the {len(records)} saved games.", file=sys.stderr
            )
        advice = "Keep that link to yourself. Ctrl-C stops the server."
        print(f"Play at {server.link}\n{advice}", flush=True)
        if not given.no_browser:  # some browsers do not return until they are closed
            threading.Thread(target=webbrowser.open, args=[server.link], daemon=True).start()
        server.serve_until_interrupted()


def _saved_game(given: argparse.Namespace, game: Game[Any], records: list[Record]) -> Record | None:
    """Return the game to go on with: that of `--resume`, or the last of `--record` if it fits."""
    if not given.resume:
        for last in records[-1:]:
            is_same = last.game == game and (
                given.seed is None or check_seed(given.seed) == last.seed
            )
            if is_same and last.result == UNFINISHED and HUMAN in last.agents:
                print(f"Going on with the unfinished game in {printable(given.record)}.")
                return last
        return None
    if given.option or given.seed is not None:
        raise InputError("a saved game has its own options and seed, so --resume takes neither")
    if len(records) > 1:
        raise InputError(
            f"{given.resume} holds {len(records)} games; take one out with "
            "`ludotheque replay FILE --game N --out NEW_FILE`"
        )
    if records[0].game.name != game.name:
        raise InputError(f"{given.resume} is a game of {records[0].game.name}")
    return records[0]


def _default_agent(game: Game[Any], roster: Roster) -> str:
    if roster.name_in("baseline", game):
        return "baseline"
    return "heuristic" if game.has_heuristic else "random"


def _session(given: argparse.Namespace, game: Game[Any], saved: Record | None) -> Session:
    names, roster, level = _named_players(given)
    if level and game.solo:
        raise InputError(f"{game.name} has no opponent, so it has no levels")
    agents = roster.named or (level or _default_agent(game, roster),)
    if not (saved and HUMAN in saved.agents and HUMAN not in names and given.seat is None):
        seating = _fill_seats(game, names, given.seat, agents[-1])
        if agents[-1] in seating and not (roster.named or level or agents[-1] == "baseline"):
            print(f"No baseline fits this game and its options, so {agents[-1]} stands in for it.")
    elif names or level:  # people keep their seats, and the named agents take the others
        waiting = iter(agents)
        seating = [HUMAN if name == HUMAN else next(waiting, agents[-1]) for name in saved.agents]
    else:
        seating = roster.seating_of(saved, agents[-1])
    session = Session(game, saved or check_seed(given.seed), seating, roster)
    if roster.named or agents[0] == "baseline":
        session.adviser = roster.make(agents[0], game, session.seed + game.players)
    printing.warn(session.warnings + solver_warnings(game))
    return session


def _play_in_window(session: Session) -> None:
    require_extra()
    from ludotheque.render.window import Window

    with contextlib.closing(Window(session.game.name)) as window:
        WindowGame(session, window).run()


def run_play(given: argparse.Namespace) -> None:
    """Run the command with the `given` arguments."""
    if given.web:
        _serve(given)
        return
    if given.port is not None or given.host is not None or given.no_browser:
        raise InputError("--port, --host and --no-browser need --web")
    if given.game is None:
        raise InputError("name a GAME to play, or choose one in a browser with --web")
    # The game comes first, since a user's own must be known before its records can be read.
    game = arguments.game_from(given.game, given.option, _named_players(given)[1].named)
    with _files(given, game) as (file, records):
        saved = _saved_game(given, game, records)
        session = _session(given, saved.game if saved else game, saved)
        if file:
            session.keep_in(file, max(len(file.records) + (saved is None), 1))
        try:
            if given.window:
                _play_in_window(session)
            else:
                TerminalGame(session).run()
        finally:  # also after Ctrl-C, or an agent's fault
            if file and session.history:
                print(printable(session.save()))
