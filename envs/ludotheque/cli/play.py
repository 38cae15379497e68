"""The command `play`, in a terminal, a window or a browser."""

import argparse
import contextlib
import threading
import webbrowser
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ludotheque.agents import make_agent
from ludotheque.agents.base import Agent
from ludotheque.agents.perfect import PerfectAgent
from ludotheque.cli import arguments, printing
from ludotheque.core.chance import check_seed
from ludotheque.core.game import Game
from ludotheque.core.record import Record
from ludotheque.evaluation.entrants import agent_warnings
from ludotheque.games import GAMES, game_class, load_installed
from ludotheque.play.levels import LEVELS, agent_at
from ludotheque.play.session import HUMAN, Session
from ludotheque.play.terminal import TerminalGame
from ludotheque.play.web import LOOPBACK
from ludotheque.play.web.hall import Hall
from ludotheque.play.web.lobby import USUAL_LEVEL, Setup
from ludotheque.records.files import NewFile, RecordFile, read_records
from ludotheque.render import require_extra
from ludotheque.review.judge import solver_warnings
from ludotheque.support.errors import InputError, import_extra
from ludotheque.support.files import write_atomically
from ludotheque.support.options import one_of, whole_number
from ludotheque.support.text import printable


def named_players(given: argparse.Namespace) -> tuple[list[str], list[str], str | None]:
    """The names that were given for the seats, the agents among them, and the level."""
    names = [HUMAN if name.strip().lower() == HUMAN else name for name in given.agents]
    agents = [name for name in names if name != HUMAN]
    level = None if given.level is None else one_of("level", given.level, LEVELS)
    if level and agents:
        raise InputError("--level chooses your opponents, so name no agent with it")
    return names, agents, level


def fill_seats(game: Game[Any], names: list[str], seat: str | None, filler: str) -> list[str]:
    """A name for each seat of `game`: the `names`, a person in `seat`, and then the `filler`."""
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


def _setup(given: argparse.Namespace) -> Setup:
    names, agents, level = named_players(given)
    load_installed()
    seed = None if given.seed is None else check_seed(given.seed)
    setup = Setup(level=level or USUAL_LEVEL, seed=seed, sample=given.sample, trust=given.trust)
    if given.game is None:
        if given.option or given.seat is not None:
            raise InputError("--option and --seat need a GAME")
        return setup
    game = arguments.game_from(given.game, given.option, agents)
    # A mistake in a name should stop the command, and not wait for the first game.
    made = [make_agent(name, game, trust=given.trust) for name in dict.fromkeys(agents)]
    printing.warn(agent_warnings(game, made))
    is_too_long = HUMAN not in names and len(names) >= game.players  # they are only on offer
    seated = names[: game.players - 1] if is_too_long else names
    seating = fill_seats(game, seated, given.seat, agents[-1] if agents else setup.level)
    return replace(setup, game=game, agents=agents, seating=seating)


def _writer(given: argparse.Namespace) -> Callable[[bytes], None] | None:
    """The file of `--record` must be new, unless the server resumes that very file."""
    if given.record is None:
        return None
    path = Path(given.record).expanduser()
    if any(path.suffix.lower() in kind.record_formats for kind in GAMES.values()):
        raise InputError(f"a {path.suffix} file cannot hold every game; use a name like games.txt")
    if given.resume and path.resolve() == Path(given.resume).expanduser().resolve():
        return partial(write_atomically, path)
    return NewFile(path).write


def serve(given: argparse.Namespace) -> None:
    """Serve the games that the `given` arguments offer, until Ctrl-C."""
    server_module = import_extra("ludotheque.play.web.server", "web")
    port = whole_number("--port", given.port or 0, 0, 65535)
    hall = Hall(_setup(given), _writer(given))
    if given.resume:
        hall.resume(read_records(given.resume))
    server = server_module.Server(hall, given.host or LOOPBACK, port)
    print(
        f"Play at {server.link}\nKeep that link to yourself. Ctrl-C stops the server.", flush=True
    )
    if not given.no_browser:  # some browsers do not return until they are closed
        threading.Thread(target=webbrowser.open, args=[server.link], daemon=True).start()
    with contextlib.suppress(KeyboardInterrupt):
        server.serve_until_stopped()


def configure_play(parser: argparse.ArgumentParser) -> None:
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
    from ludotheque.render.window import Window

    with contextlib.closing(Window(session.game.name)) as window:
        WindowGame(session, window).run()


def run_play(given: argparse.Namespace) -> None:
    """Run the command with the `given` arguments."""
    if given.web:
        pass  # no other command needs a server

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
