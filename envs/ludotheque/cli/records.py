"""The commands that read recorded games: `replay` and `analyse`."""

import argparse
import contextlib
import json
import sys

from ludotheque.cli import arguments, html_output, pairs, printing
from ludotheque.core.record import Record
from ludotheque.games import game_class
from ludotheque.play.stepping import Cursor, step_in_terminal, step_in_window
from ludotheque.records.files import MAX_GAMES, NewFile, RecordFile, check_file
from ludotheque.render import require_extra
from ludotheque.review.games import RANKED, review_games
from ludotheque.support.errors import InputError
from ludotheque.support.options import whole_number
from ludotheque.support.text import printable


def configure_replay(parser: argparse.ArgumentParser) -> None:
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


def _load_for_replay(given: argparse.Namespace) -> tuple[int, dict[int, Record]]:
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
    """Run the command with the `given` arguments; the status is 1 if a game is invalid."""
    numbers = [text for text in given.game if ":" not in text]
    for name in given.game:
        if name not in numbers:
            game_class(name)  # which registers it, so that records can name it
    games, valid = _load_for_replay(given)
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


def configure_analyse(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to its `parser`."""
    parser.add_argument("file", metavar="FILE", help=arguments.RECORDS_HELP)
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
    pairs.add_pairs(
        parser, "--option", "read a PDN file with this game option, such as rules=czech"
    )
    parser.add_argument(
        "--encoding", help="read a file that is not Unicode in this encoding, such as cp1250"
    )
    parser.add_argument(
        "--trust",
        action="store_true",
        help="allow an agent whose file can run any code when it is loaded",
    )
    output = parser.add_mutually_exclusive_group()
    output.add_argument(
        "--moves", action="store_true", help="list every move of every game, and not only the worst"
    )
    output.add_argument("--json", action="store_true", help="print JSON")


def _load_for_analysis(given: argparse.Namespace) -> tuple[dict[int, Record], bool]:
    """The chosen valid games by number, and whether none was invalid."""
    numbers = [text for text in given.game if ":" not in text]
    for name in given.game:
        if name not in numbers:
            game_class(name)  # which registers it, so that records can name it
    options = pairs.key_values("--option", given.option)
    checked = check_file(given.file, options, given.encoding, lambda text: printing.warn([text]))
    for error in checked.errors():
        print(f"ludotheque: error: {printable(error)}", file=sys.stderr)
    entries = dict(enumerate(checked.entries, 1))
    valid = {number: each for number, each in entries.items() if isinstance(each, Record)}
    if not numbers:
        return valid, len(valid) == len(entries)
    chosen = [whole_number("--game", text, 1, len(entries)) for text in numbers]
    for number in chosen:
        if number not in valid:
            raise InputError(f"game {number} is not valid")
    return {number: valid[number] for number in chosen}, True


def run_analyse(given: argparse.Namespace) -> int:
    """Run the command with the `given` arguments; the status is 1 if a game is invalid."""
    top, kept = whole_number("--top", given.top, 1, MAX_GAMES), html_output.kept_games(given)
    page = None if given.html is None else NewFile(given.html)
    records, is_whole = _load_for_analysis(given)
    review = review_games(records, given.agent, given.judge, given.player, given.trust, True)
    if page:  # before printing, which a closed pipe may cut short
        review.save_html(page, kept)
    if given.json:
        print(json.dumps(review.to_dict(top), indent=2))
    else:
        listed = review.games if given.moves or len(review.games) == 1 else []
        tables = [*map(review.moves_table, listed), review.players_table(), review.table(top)]
        print(*tables, sep="\n\n")
    printing.warn(review.warnings)
    if page:
        html_output.announce(page)
    return int(not is_whole)
