"""`ludotheque play --web`."""

import argparse
import contextlib
import threading
import webbrowser
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from ludotheque.agents import make_agent
from ludotheque.cli import arguments, printing
from ludotheque.cli.play_seats import fill_seats, named_players
from ludotheque.core.chance import check_seed
from ludotheque.evaluation.entrants import agent_warnings
from ludotheque.games import GAMES, load_installed
from ludotheque.play.session import HUMAN
from ludotheque.play.web import LOOPBACK
from ludotheque.play.web.hall import Hall
from ludotheque.play.web.lobby import USUAL_LEVEL, Setup
from ludotheque.records.files import NewFile, read_records
from ludotheque.support.errors import InputError, import_extra
from ludotheque.support.files import write_atomically
from ludotheque.support.options import whole_number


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
