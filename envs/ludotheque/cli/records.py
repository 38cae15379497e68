"""The commands that read recorded games: `replay` and `analyse`."""

import argparse
import contextlib
import json
import sys

from ludotheque.cli import arguments, html_output, pairs, printing
from ludotheque.core.record import Record
from ludotheque.games import game_class
from ludotheque.play.stepping import Cursor, step_in_terminal, step_in_window
from ludotheque.records.files import MAX_GAMES, RecordFile, check_file
from ludotheque.render import require_extra
from ludotheque.review.games import RANKED, review_games
from ludotheque.support.errors import InputError
from ludotheque.support.files import NewFile
from ludotheque.support.options import whole_number
from ludotheque.support.text import printable


def _add_file(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help=arguments.RECORDS_HELP)
    pairs.add_pairs(
        parser, "--option", "read a PDN file with this game option, such as rules=czech"
    )
    arguments.add_encoding(parser)
    arguments.add_trust(parser)


def _load(given: argparse.Namespace) -> tuple[int, dict[int, Record], list[int]]:
    """The number of games, the valid ones by number, and the numbers that `--game` chose.

    The invalid games are reported.
    """
    for name in given.game:
        if ":" in name:
            game_class(name)  # which registers it, so that records can name it
    options = pairs.key_values("--option", given.option)
    checked = check_file(
        given.file, options, given.encoding, lambda text: printing.warn([text]), trust=given.trust
    )
    for error in checked.errors():
        print(f"ludotheque: error: {printable(error)}", file=sys.stderr)
    games = len(checked.entries)
    valid = {at: each for at, each in enumerate(checked.entries, 1) if isinstance(each, Record)}
    chosen = [whole_number("--game", text, 1, games) for text in given.game if ":" not in text]
    for number in chosen:
        if number not in valid:
            raise InputError(f"game {number} is not valid")
    return games, valid, chosen


def configure_replay(parser: argparse.ArgumentParser) -> None:
    _add_file(parser)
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


def _write_gif(file: NewFile, record: Record, viewer: int | None) -> None:
    require_extra()
    require_extra("PIL")
    from ludotheque.render.pixels import animate

    file.write(animate(record, viewer))


def _watch_in_window(cursor: Cursor, viewer: int | None) -> None:
    require_extra()
    from ludotheque.render.window import Window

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


def run_replay(given: argparse.Namespace) -> int:
    """Return the exit status, which is 1 if a game is invalid."""
    games, valid, numbers = _load(given)
    chosen = {numbers[-1]: valid[numbers[-1]]} if numbers else valid
    moves = sum(len(record.moves) for record in valid.values())
    with printing.even_if_unread():
        if given.json:
            print(json.dumps({"games": games, "valid": len(valid), "moves": moves}))
        else:
            print(f"{len(valid):,} of {games:,} games valid, with {moves:,} moves")
    if chosen:
        _use(given, chosen)
    return int(len(valid) < games)


def configure_analyse(parser: argparse.ArgumentParser) -> None:
    _add_file(parser)
    parser.add_argument(
        "--agent",
        metavar="AGENT",
        help="also show this agent's value estimate and move probabilities in each position",
    )
    html_output.add_settings(parser)
    parser.add_argument(
        "--player",
        metavar="WHO",
        help="judge only one player, given as a seat number or as a name in the file",
    )
    parser.add_argument(
        "--game",
        metavar="N",
        action="extend",
        nargs="+",
        default=[],
        help="analyse only these games of the file, counted from 1. If you wrote the rules "
        "yourself, add their class, as in --game 3 module:Class",
    )
    parser.add_argument(
        "--top", default=RANKED, metavar="N", help=f"list the N worst moves (default {RANKED})"
    )
    output = parser.add_mutually_exclusive_group()
    output.add_argument(
        "--moves", action="store_true", help="list every move of every game, and not only the worst"
    )
    output.add_argument("--json", action="store_true", help="print JSON")


def run_analyse(given: argparse.Namespace) -> int:
    """Return the exit status, which is 1 if a game is invalid."""
    top, kept = whole_number("--top", given.top, 1, MAX_GAMES), html_output.kept_games(given)
    page = None if given.html is None else NewFile(given.html)
    games, valid, numbers = _load(given)
    records = {number: valid[number] for number in numbers} or valid
    review = review_games(records, given.agent, given.judge, given.player, given.trust, True)
    with printing.even_if_unread():
        if given.json:
            print(json.dumps(review.to_dict(top), indent=2))
        else:
            listed = review.games if given.moves or len(review.games) == 1 else []
            tables = [*map(review.moves_table, listed), review.players_table(), review.table(top)]
            print(*tables, sep="\n\n")
    printing.warn(review.warnings)
    if page:
        review.save_html(page, kept)
        html_output.announce(page)
    return int(len(valid) < games and not numbers)
