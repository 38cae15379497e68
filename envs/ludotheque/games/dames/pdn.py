"""Dames in Portable Draughts Notation, as docs/records.md describes it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from ludotheque.core.game import tidy_move
from ludotheque.core.record import (
    DRAW,
    UNFINISHED,
    BadMoveError,
    Fault,
    Record,
    replay,
    result_of,
    win_for,
)
from ludotheque.games.checkerboard import SQUARES, coordinates
from ludotheque.games.dames.game import Dames
from ludotheque.games.dames.pdn_syntax import MAX_TAG_LENGTH, SQUARE, WrittenGame, split_games
from ludotheque.support.errors import InputError, shorten
from ludotheque.support.options import resolve, whole_number
from ludotheque.support.text import printable

_RULES_OF_TYPE = {"21": "american", "29": "czech"}
_TYPE_OF_RULES = {rules: number for number, rules in _RULES_OF_TYPE.items()}
_OTHER_TYPES = {
    "20": "international draughts, on a 10×10 board",
    "22": "Italian draughts",
    "23": "pool checkers",
    "24": "Spanish draughts",
    "25": "Russian draughts",
    "26": "Brazilian draughts",
}
# The first number is the score of the side that starts the game, whatever its colour.
_WRITTEN_RESULTS = {win_for(0): "1-0", win_for(1): "0-1", DRAW: "1/2-1/2"}
_RESULTS = {text: result for result, text in _WRITTEN_RESULTS.items()}
_RESULTS |= {"2-0": win_for(0), "0-2": win_for(1), "1-1": DRAW, "½-½": DRAW}
_OWN = "Ludotheque"  # starts the tags that hold what PDN has no place for
_OWN_TAGS = tuple(_OWN + name for name in ("Version", "Options", "Seed", "Opening"))
_READ_TAGS = {name.lower() for name in ("Black", "White", "Result", "GameType", "SetUp", "FEN")}
_READ_TAGS |= {name.lower() for name in _OWN_TAGS}
_LINE_WIDTH = 79

# Diagrams have White below, on squares 21 to 32, and a1 in White's corner.
_NAMES = {
    number: f"{'abcdefgh'[coordinates(number - 1)[1]]}{8 - coordinates(number - 1)[0]}"
    for number in range(1, SQUARES + 1)
}
_NUMBERS = {name: number for number, name in _NAMES.items()}


@dataclass(frozen=True)
class _Dialect:
    """How a file names squares and sides. Where White starts, it is our B on a turned board."""

    white_starts: bool
    algebraic: bool

    @property
    def colours(self) -> tuple[str, str]:
        return ("White", "Black") if self.white_starts else ("Black", "White")

    def _turn(self, number: int) -> int:
        return SQUARES + 1 - number if self.white_starts else number

    def _swap(self, fen: str) -> str:
        return fen.translate(str.maketrans("BW", "WB")) if self.white_starts else fen

    def _read_square(self, square: str) -> int:
        number = int(square) if square.isdigit() else _NUMBERS.get(square, 0)
        if not 1 <= number <= SQUARES:
            raise InputError(f"{square} is not one of the 32 playing squares of an 8×8 board")
        return self._turn(number)

    def read_move(self, move: str) -> str:
        if move == "*resign":
            return "resign"
        squares = [str(self._read_square(square)) for square in re.findall(SQUARE, move)]
        separator = "x" if re.search("[x×:]", move) else "-"
        return "*" * move.startswith("*") + separator.join(squares)

    def write_squares(self, text: str) -> str:
        def square(match: re.Match[str]) -> str:
            number = self._turn(int(match[0]))
            return _NAMES[number] if self.algebraic else str(number)

        return re.sub("[0-9]+", square, text)

    def read_fen(self, fen: str) -> str:
        mover, *lists = tidy_move(fen).removesuffix(".").split(":")

        def squares(match: re.Match[str]) -> str:
            ends = [str(self._read_square(end)) for end in match[0].split("-")]
            return "-".join(reversed(ends) if self.white_starts else ends)

        lists = [
            part[:1] + re.sub(f"(?!k){SQUARE}(?:-{SQUARE})?", squares, part[1:]) for part in lists
        ]
        return self._swap(":".join([mover, *lists]).upper())

    def write_fen(self, position: str) -> str:
        return self.write_squares(self._swap(position))


def recognises(text: str) -> bool:
    return re.search(r'\[(?:Event|FEN|GameType|Result|Black|White) "', text) is not None


def _game_type(tags: Mapping[str, str]) -> str:
    number = tags.get("gametype", "").partition(",")[0].strip()
    if number and number not in _RULES_OF_TYPE:
        name = _OTHER_TYPES.get(number, "another kind of draughts")
        raise InputError(
            f"GameType {shorten(number)} is {name}; "
            "Dames reads 8×8 games of GameType 21 (American) and 29 (Czech)"
        )
    return number


def _tagged_options(tags: Mapping[str, str], game_type: str, usual_rules: str) -> dict[str, str]:
    own = tags.get("ludothequeoptions")
    if own is None:  # real games are drawn by agreement, not by our counter
        return {"rules": _RULES_OF_TYPE.get(game_type, usual_rules), "draw_after": "none"}
    version = whole_number("LudothequeVersion", tags.get("ludothequeversion", 0), 0, None)
    if version != Dames.version:
        raise InputError(f"it was played in dames v{version}, and this is v{Dames.version}")
    return {key: value for key, _, value in (pair.partition("=") for pair in own.split())}


@lru_cache(maxsize=64)
def _dames(options: tuple[tuple[str, Any], ...]) -> Dames:
    resolve(Dames.name, Dames.known_options(), dict(options))
    return Dames(**dict(options))


def _starting_from(fen: str, game: Dames, seed: int) -> Dames:
    position = game.parse(fen).text()
    if game.options["first_player"] == "random" and position == game.initial_state(seed).text():
        return game
    return _dames(tuple({**game.options, "position": position}.items()))


def _move_number(moves: list[str], index: int, first_player: int) -> str:
    """As the file counts: `7.` for the side that starts, and `7...` for the reply."""
    made = first_player + sum(not move.startswith("*") for move in moves[:index])
    return f"{made // 2 + 1}{'...' if made % 2 else '.'}"


def _refusal(error: BadMoveError, written: str, move: str, dialect: _Dialect) -> str:
    state = error.state
    legal = state.legal_moves()
    if not legal:
        return f"{written} comes after the end of the game"
    if meanings := state.game.matching_moves(move, legal):
        return f"{written} could be {dialect.write_squares(' or '.join(meanings))}"
    return (
        f"{written} is illegal under rules={state.game.options['rules']}; "
        f"the legal moves are {dialect.write_squares(', '.join(legal))}"
    )


def _checked(written: WrittenGame, given: Mapping[str, Any]) -> Record | Fault:
    tags = {name.lower(): value for name, value in written.tags.items()}
    game_type, fen = _game_type(tags), tags.get("fen", "").strip()
    if written.fault:
        return written.fault
    texts = [move.text for move in written.moves]
    squares = re.sub(r":\s*[A-Za-z]", ":", fen).lower() + " ".join(texts[:1])  # no B or H of a list
    algebraic = re.search("[a-h][1-8]", squares) is not None
    dialect = _Dialect(game_type == "29" or (algebraic and not game_type), algebraic)
    has_huff = any(re.match(r"\*.?[0-9]", text) for text in texts)
    usual_rules = "leaflet" if has_huff else "czech" if algebraic else "american"
    game = _dames(tuple({**_tagged_options(tags, game_type, usual_rules), **given}.items()))
    seed = whole_number("LudothequeSeed", tags.get("ludothequeseed", 0), 0, None)
    if fen:
        game = _starting_from(dialect.read_fen(fen), game, seed)
    start = game.initial_state(seed)

    def fault_at(index: int, cause: object) -> Fault:
        number = _move_number(texts, index, start.current_player)
        return Fault(written.moves[index].line, f"move {number} {cause}")

    ours: list[str] = []
    try:
        ours.extend(map(dialect.read_move, texts))
    except InputError as error:
        return fault_at(len(ours), f"{shorten(texts[len(ours)], 60)}: {error}")
    try:
        moves, final = replay(start, ours)
    except BadMoveError as error:
        as_written = shorten(texts[error.index], 60)
        return fault_at(error.index, _refusal(error, as_written, ours[error.index], dialect))

    claimed = _RESULTS.get(tidy_move(tags.get("result", "")))
    claimed = claimed or _RESULTS.get(tidy_move(written.result), UNFINISHED)
    return Record(
        game,
        seed,
        agents=tuple(tags.get(colour.lower(), "?") for colour in dialect.colours),
        moves=moves,
        result=result_of(final) if final.is_over else claimed,
        declared=not final.is_over and claimed != UNFINISHED,
        opening=whole_number("LudothequeOpening", tags.get("ludothequeopening", 0), 0, len(moves)),
        tags={name: text for name, text in written.tags.items() if name.lower() not in _READ_TAGS},
    )


def read(text: str, options: Mapping[str, Any]) -> Iterator[Record | Fault]:
    """Each game of a file. `options` win over what its tags say."""
    checked = resolve(Dames.name, Dames.known_options(), options)
    given = {name: checked[name] for name in options}
    for written in split_games(text):
        try:
            yield _checked(written, given)
        except InputError as error:
            yield Fault(written.line, str(error))


def _tag(name: str, value: object) -> str:
    plain = printable(value)[:MAX_TAG_LENGTH].replace("\\", "\\\\").replace('"', '\\"')
    return f'[{name} "{plain}"]'


def _tags(record: Record, dialect: _Dialect, result: str) -> list[str]:
    game = record.game
    tags: dict[str, object] = {
        name: value
        for name, value in record.tags.items()
        if re.fullmatch(r"\w+", name) and name.lower() not in _READ_TAGS
    }
    tags |= {**dict(zip(dialect.colours, record.agents, strict=True)), "Result": result}
    if game.options["rules"] in _TYPE_OF_RULES:
        tags["GameType"] = _TYPE_OF_RULES[game.options["rules"]]
    start = game.initial_state(record.seed)
    if game.options["position"] or start.current_player:
        tags |= {"SetUp": 1, "FEN": dialect.write_fen(start.text())}
    options = {"rules": game.options["rules"], **game.changed_options()}
    listed = " ".join(f"{key}={value}" for key, value in options.items() if key != "position")
    own = game.version, listed.lower(), record.seed, record.opening
    tags |= dict(zip(_OWN_TAGS, own, strict=True))
    return [_tag(name, value) for name, value in tags.items()]


def _movetext(record: Record, dialect: _Dialect) -> Iterator[str]:
    made = first = record.game.initial_state(record.seed).current_player
    for move in record.moves:
        text = dialect.write_squares(move)
        if move == "resign" or move.startswith("*"):  # a comment, which any program can skip
            yield f"{{*{text.removeprefix('*')}}}"
            continue
        if made % 2 == 0:
            yield f"{made // 2 + 1}. {text}"
        else:
            yield f"1... {text}" if made == first else text
        made += 1


def write(record: Record) -> str:
    is_czech = record.game.options["rules"] == "czech"
    dialect = _Dialect(white_starts=is_czech, algebraic=is_czech)
    result = _WRITTEN_RESULTS.get(record.result, "*")
    lines = [""]
    for word in (*_movetext(record, dialect), result):
        if len(lines[-1]) + len(word) < _LINE_WIDTH:
            lines[-1] = f"{lines[-1]} {word}".lstrip()
        else:
            lines.append(word)
    return "\n".join([*_tags(record, dialect, result), "", *lines]) + "\n\n"
