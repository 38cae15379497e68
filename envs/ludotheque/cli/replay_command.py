"""Check every move in a file of recorded games, then step through them or convert them."""

import argparse
import contextlib
import json
import sys

from ludotheque.cli import arguments, pairs, printing
from ludotheque.core.record import Record
from ludotheque.games import game_class
from ludotheque.play.stepping import Cursor, step_in_terminal, step_in_window
from ludotheque.records.files import NewFile, RecordFile, check_file
from ludotheque.support.errors import InputError
from ludotheque.support.options import whole_number
from ludotheque.support.text import printable
from ludotheque.viewer import require_extra


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to its parser."""
    parser.add_argument("file", metavar="FILE", help=arguments.RECORDS_HELP)
    pairs.add_pairs(
        parser, "--option", "read a PDN file with this game option, such as rules=czech"
    )
    parser.add_argument(
        "--encoding", help="read a file that is not Unicode in this encoding, such as cp1250"
    )
    parser.add_argument(
        "--game",
        metavar="N",
        action="append",
        default=[],
        help="show or write only this game of the file, counted from 1. If you wrote the "
        "rules yourself, also give --game module:Class",
    )
    parser.add_argument(
        "--player", metavar="N", help="show this seat's view, with its private information"
    )
    parser.add_argument(
        "--gif",
        metavar="FILE",
        help="write one game as a GIF: the first, unless --game chooses another",
    )
    parser.add_argument(
        "--out",
        metavar="FILE",
        help="write the valid games to a new file, as PDN if its name ends in .pdn",
    )
    output = parser.add_mutually_exclusive_group()
    output.add_argument(
        "--check", action="store_true", help="check the moves, and do not show the games"
    )
    output.add_argument("--json", action="store_true", help="do as --check does, and print JSON")
    output.add_argument("--window", action="store_true", help="step through the games in a window")


def _load(given: argparse.Namespace) -> tuple[int, dict[int, Record]]:
    """Give the number of games, and the valid ones by number. The others are reported."""
    options = pairs.key_values("--option", given.option)
    checked = check_file(given.file, options, given.encoding, lambda text: printing.warn([text]))
    for error in checked.errors():
        print(f"ludotheque: error: {printable(error)}", file=sys.stderr)
    numbered = enumerate(checked.entries, 1)
    return len(checked.entries), {at: each for at, each in numbered if isinstance(each, Record)}


def _write_gif(file: NewFile, record: Record, viewer: int | None) -> None:
    require_extra()
    require_extra("PIL")
    from ludotheque.viewer.gif import animate

    file.write(animate(record, viewer))


def _watch_in_window(cursor: Cursor, viewer: int | None) -> None:
    require_extra()
    from ludotheque.viewer.window import Window

    with contextlib.closing(Window("replay")) as window:
        step_in_window(cursor, viewer, window)


def _use(given: argparse.Namespace, chosen: dict[int, Record]) -> None:
    first = next(iter(chosen.values()))
    last_seat = min(record.game.players for record in chosen.values()) - 1
    viewer = None if given.player is None else whole_number("--player", given.player, 0, last_seat)
    out = None if given.out is None else RecordFile(given.out, first.game)
    gif = None if given.gif is None else NewFile(given.gif)
    if out:
        out.save(chosen.values())
    if gif:
        _write_gif(gif, first, viewer)
    for file in (out, gif):
        if file and not given.json:
            print(f"wrote {printable(file.path)}")
    if given.window:
        _watch_in_window(Cursor(chosen), viewer)
    elif not (given.check or given.json or out or gif):
        step_in_terminal(Cursor(chosen), viewer)


def run(given: argparse.Namespace) -> int:
    """Run the command with the `given` arguments; the status is 1 if a game is invalid."""
    numbers = [text for text in given.game if ":" not in text]
    for name in given.game:
        if name not in numbers:
            game_class(name)  # which registers it, so that records can name it
    games, valid = _load(given)
    chosen = valid
    if numbers:
        number = whole_number("--game", numbers[-1], 1, games)
        if number not in valid:
            raise InputError(f"game {number} is not valid")
        chosen = {number: valid[number]}
    moves = sum(len(record.moves) for record in valid.values())
    with printing.even_if_unread():
        if given.json:
            print(json.dumps({"games": games, "valid": len(valid), "moves": moves}))
        else:
            print(f"{len(valid):,} of {games:,} games valid, with {moves:,} moves")
    if chosen:
        _use(given, chosen)
    return int(len(valid) < games)
