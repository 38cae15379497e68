"""Reading and writing Dames in Portable Draughts Notation, as docs/formats.md describes it."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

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
from ludotheque.core.state import State
from ludotheque.games.checkerboard import SQUARES, coordinates
from ludotheque.games.dames.game import Dames
from ludotheque.games.dames.notation import (
    SQUARE,
    Dialect,
    is_algebraic,
    matching_moves,
    pieces,
    shortens,
    squares_in,
    usual_dialect,
)
from ludotheque.games.dames.pdn_syntax import (
    MARKS_TAG,
    MAX_TAG_LENGTH,
    OWN_TAGS,
    READ_TAGS,
    TYPE_OF_RULES,
    WRITTEN_RESULTS,
    Passage,
    WrittenGame,
    WrittenMove,
    split_games,
    variant_of,
)
from ludotheque.support.errors import InputError, shorten
from ludotheque.support.options import resolve, whole_number
from ludotheque.support.text import printable

_MAX_READINGS = 64
_LINE_WIDTH = 79
_RESULTS = {text: result for result, text in WRITTEN_RESULTS.items()}
_RESULTS |= {"2-0": win_for(0), "0-2": win_for(1)}
_RESULTS |= dict.fromkeys(("1-1", "½-½", "1/2", "½", "0.5-0.5", "draw", "drawn"), DRAW)
_RESULTS |= dict.fromkeys(("1+-1-", "1--1+", "11/2-1/2", "1/2-11/2"), DRAW)  # with an advantage
_RESULTS |= dict.fromkeys(("", "*", "?", "-", "0-0"), UNFINISHED)


class UnreadableMoveError(Exception):
    """The move at `index` has no meaning in `state`, or has these several `meanings`."""

    def __init__(self, index: int, state: State, meanings: Sequence[str] = ()) -> None:
        self.index, self.state, self.meanings = index, state, meanings


class Reading(NamedTuple):
    """One way to understand the moves so far."""

    moves: tuple[str, ...]
    state: State
    liberties: int = 0  # moves taken for a longer capture, though legal as they stood
    doubts: tuple[UnreadableMoveError, ...] = ()  # moves that had several meanings


def _after(state: State, actions: Sequence[int]) -> State:
    after = state.clone()
    for action in actions:
        after.apply(action)
    return after


def _jump_lengths(move: str) -> list[int]:
    rows = [coordinates(number - 1)[0] for number in squares_in(move)]
    return [abs(to - at) for at, to in pairwise(rows)]


def _by_position(
    state: State, moves: Sequence[str], legal: Mapping[str, Sequence[int]]
) -> list[list[str]]:
    """These moves, grouped by the position that they give.

    Short jumps come first: a king that goes straight on lands, in PDN, just behind its victim.
    """
    groups: dict[int | str, list[str]] = {}
    for move in sorted(moves, key=lambda move: (_jump_lengths(move), squares_in(move))):
        groups.setdefault(_after(state, legal[move]).key(), []).append(move)
    return list(groups.values())


def _fitting(written: str, legal: Mapping[str, Sequence[int]]) -> list[str]:
    """The moves that fit the squares; of those, the ones that fit the separator, if any do."""
    given = squares_in(written)
    if not given:
        return matching_moves(written, list(legal))
    fitting = [move for move in legal if shortens(given, squares_in(move))]
    return [move for move in fitting if ("x" in move) == ("x" in written)] or fitting


def _continuations(reading: Reading, written: str) -> list[Reading]:
    moves, state, liberties, doubts = reading
    legal = state.move_actions()
    groups = _by_position(state, _fitting(written, legal), legal)
    meanings = [written if written in group else group[0] for group in groups]
    if meanings[1:]:
        doubts += (UnreadableMoveError(len(moves), state, meanings),)
    return [
        Reading(
            (*moves, move),
            _after(state, legal[move]),
            liberties + (written in legal and move != written),
            doubts,
        )
        for move in meanings
    ]


def read_moves(start: State, written: Sequence[str]) -> Reading:
    """The one game that these moves can be, from `start`. Later moves settle an ambiguous one."""
    try:
        return Reading(*replay(start, written))
    except BadMoveError:
        readings = [Reading((), start)]
    for index, move in enumerate(written):
        following = [after for reading in readings for after in _continuations(reading, move)]
        if not following:
            raise UnreadableMoveError(index, readings[0].state)
        readings = sorted(following, key=lambda reading: reading.liberties)
        if len(readings) > _MAX_READINGS:
            break
    best, *others = readings
    if others and (others[0].liberties == best.liberties or len(best.moves) < len(written)):
        rival = others[0].moves
        raise next(each for each in best.doubts if best.moves[each.index] != rival[each.index])
    return best


def write_capture(state: State, move: str) -> tuple[str, bool]:
    """A capture in `state` as PDN prescribes it, and whether that reads back as this very path."""
    origin, *_, target = squares_in(move)
    short, legal = f"{origin}x{target}", state.move_actions()
    groups = _by_position(state, _fitting(short, legal), legal)
    if len(groups) == 1:
        return short, move == (short if short in legal else groups[0][0])

    def directions(path: str) -> list[int]:
        return [action // SQUARES for action in legal[path]]

    same = next(group for group in groups if move in group)
    prescribed = next(path for path in same if directions(path) == directions(move))
    return prescribed, move == prescribed


def _tag(name: str, value: object) -> str:
    plain = printable(value)[:MAX_TAG_LENGTH].replace("\\", "\\\\").replace('"', '\\"')
    return f'[{name} "{plain}"]'


def _identifier(name: str) -> str:
    """The nearest name that PDN allows: ASCII, with a capital first."""
    plain = re.sub(r"\W", "", unicodedata.normalize("NFKD", name), flags=re.ASCII)
    return plain[0].upper() + plain[1:] if plain[:1].isalpha() else f"Tag{plain}"


def _tags(record: Record, dialect: Dialect) -> list[str]:
    game = record.game
    tags: dict[str, object] = {}
    for name, value in record.tags.items():
        identifier = _identifier(name)
        while identifier in tags or identifier.lower() in READ_TAGS:
            identifier += "_"
        if name.lower() not in READ_TAGS:
            tags[identifier] = value
    tags |= dict(zip(dialect.colours, record.agents, strict=True))
    tags["Result"] = WRITTEN_RESULTS.get(record.result, "*")
    if game.options["rules"] in TYPE_OF_RULES:
        tags["GameType"] = TYPE_OF_RULES[game.options["rules"]]
    start = game.initial_state(record.seed)
    if game.options["position"] or start.current_player:
        mover, first, second, *marks = dialect.write_fen(start.text()).split(":")
        tags |= {"SetUp": 1, "FEN": f"{mover}:{first}:{second}"}
        if marks:
            tags[MARKS_TAG] = ":".join(marks)
    options = {"rules": game.options["rules"], **game.changed_options()}
    listed = " ".join(f"{key}={value}" for key, value in options.items() if key != "position")
    own = game.version, listed.lower(), record.seed, record.opening
    tags |= dict(zip(OWN_TAGS, own, strict=True))
    return [_tag(name, value) for name, value in tags.items()]


def _movetext(record: Record, dialect: Dialect) -> Iterator[str]:
    """What PDN has no notation for goes into comments, which any program can skip."""
    made = first = record.game.initial_state(record.seed).current_player
    for _, played in record.positions():
        if played is None:
            continue
        move = played.move
        if move == "resign" or move.startswith("*"):
            yield f"{{*{dialect.write_squares(move).removeprefix('*')}}}"
            continue
        text, is_exact = write_capture(played.before, move) if move.count("x") > 1 else (move, True)
        number = f"{made // 2 + 1}. " if made % 2 == 0 else "1... " if made == first else ""
        yield number + dialect.write_squares(text)
        if not is_exact:
            yield f"{{[%via {dialect.write_squares(' '.join(move.split('x')[1:-1]))}]}}"
        made += 1


def write(record: Record) -> str:
    """One game, with the separator that lets another follow."""
    dialect = usual_dialect(record.game.options["rules"])
    lines = [""]
    for word in (*_movetext(record, dialect), "*"):
        if len(lines[-1]) + len(word) < _LINE_WIDTH:
            lines[-1] = f"{lines[-1]} {word}".lstrip()
        else:
            lines.append(word)
    return "\n".join([*_tags(record, dialect), "", *lines]) + "\n\n"


def recognises(text: str) -> bool:
    """Whether a file's text has a common PDN tag."""
    return re.search(r'\[(?:Event|FEN|GameType|Variant|Result|Black|White) "', text) is not None


@lru_cache(maxsize=64)
def _dames(options: tuple[tuple[str, Any], ...], dialect: Dialect) -> Dames:
    resolve(Dames.name, Dames.known_options(), dict(options))
    game = Dames(**dict(options))
    game.dialect = dialect
    return game


class _Reader:
    """Checks one written game. `line` is where a fault would be, were one found now."""

    def __init__(self, written: WrittenGame, given: Mapping[str, Any], algebraic: bool) -> None:
        self.written, self.given, self.line = written, given, written.line
        self.tags = {name.lower(): value for name, value in written.tags.items()}
        self.is_untagged = False
        self.algebraic = algebraic  # as the game before was, for a forfeit, which shows no square

    def records(self) -> list[Record]:
        """The game; or, since a record has one start, each passage between set-up commands."""
        written, tags = self.written, self.tags
        marks = tags.get(MARKS_TAG.lower())
        fen = tags.get("fen", "").strip() + (f":{marks}" if marks else "")
        passages = [Passage(fen, written.line, written.passages[0].moves), *written.passages[1:]]
        game = self._game(passages)
        if written.fault:
            self.line, self.is_untagged = written.fault.line, False
            raise InputError(written.fault.cause)
        seed = whole_number("LudothequeSeed", tags.get("ludothequeseed", 0), 0, None)
        names = (self._name(seat, colour) for seat, colour in enumerate(self.dialect.colours, 1))
        others = {key: text for key, text in written.tags.items() if key.lower() not in READ_TAGS}
        records = [Record(game, seed, tuple(names), (), UNFINISHED, tags=others)]
        state = game.initial_state(seed)
        self.first_player = state.current_player
        for passage in passages:
            self.line = passage.line
            position = self._position(passage, state, game) if passage.fen else None
            if position and not records[-1].moves:
                records[-1] = replace(records[-1], game=_starting_from(position, game, seed))
                state = records[-1].game.initial_state(seed)
                self.first_player = state.current_player
            elif position and position != state.text():
                text = "a set-up command changes the position, so the game goes on as another"
                written.guess("set-up", passage.line, text)
                restarted = _starting_from(position, game, seed)
                records.append(replace(records[-1], game=restarted, moves=()))
                state = restarted.initial_state(seed)
            moves, state, *_ = self._read_moves(state, passage.moves)
            moves = records[-1].moves + moves
            records[-1] = replace(records[-1], moves=moves, result=result_of(state))
        self.line = written.line
        result, first = self._result(state), records[0]
        opening = tags.get("ludothequeopening", 0)
        opening = whole_number("LudothequeOpening", opening, 0, len(first.moves))
        records[0] = replace(first, opening=opening)
        records[-1] = replace(records[-1], result=result, declared=result != result_of(state))
        return records

    def _name(self, seat: int, colour: str) -> str:
        return self.tags.get(colour.lower(), self.tags.get(f"p{seat}", "?"))

    def _game(self, passages: list[Passage]) -> Dames:
        written, own = self.written, self.tags.get("ludothequeoptions")
        texts = [move.text for passage in passages for move in passage.moves]
        fen = next((passage.fen for passage in passages if passage.fen or passage.moves), "")
        knows_rules = own is not None or "rules" in self.given
        first = "".join(texts[:1])
        if fen or first or own is not None:
            self.algebraic = is_algebraic(fen, first)
        opening = "" if fen else first
        rules, self.dialect, was_turned = variant_of(
            self.tags, self.algebraic, opening, knows_rules
        )
        if was_turned:
            text = "the first move is from the far side, so that side was taken to start"
            written.guess("orientation", written.line, text)
        if own is not None:
            version = self.tags.get("ludothequeversion", 0)
            if (version := whole_number("LudothequeVersion", version, 0, None)) != Dames.version:
                raise InputError(f"it was played in dames v{version}, and this is v{Dames.version}")
            options = {
                key: value for key, _, value in (pair.partition("=") for pair in own.split())
            }
            return _dames(tuple({**options, **self.given}.items()), self.dialect)
        if rules is None:
            self.is_untagged = True
            if any(re.match(r"\*.?[0-9]", text) for text in texts):
                rules, clue = "leaflet", "a huff"
            elif self.dialect.algebraic:
                rules, clue = "czech", "algebraic squares"
            else:
                rules, clue = "american", "numbered squares"
            if not knows_rules:
                text = f"with no GameType and {clue}, it was read as rules={rules}"
                written.guess(rules, written.line, f"{text}; the option rules chooses others")
        # Real games are drawn by agreement, not by our counter.
        return _dames(
            tuple({"rules": rules, "draw_after": "none", **self.given}.items()), self.dialect
        )

    def _position(self, passage: Passage, before: State, game: Dames) -> str:
        """PDN lets a FEN leave out or repeat a side's list, and not know who is to move."""
        mover, *parts = self.dialect.read_fen(passage.fen).split(":")
        if parts == ["", ""]:  # a null move
            parts = before.text().split(":")[1:3]
        sides = [side + ",".join(part[1:] for part in parts if part[:1] == side) for side in "WB"]
        lists = ":".join([*sides, *(part for part in parts if part[:1] not in ("W", "B"))])
        if mover != "?":
            return game.parse(f"{mover}:{lists}").text()
        on_board = pieces(game.parse(f"B:{lists}").fields)
        origin = [n for move in passage.moves[:1] for n in squares_in(self._ours(move))[:1]]
        player = on_board[origin[0]].owner if origin and origin[0] in on_board else 0
        text = f"the FEN does not say who is to move; {self.dialect.colours[player]} was taken"
        self.written.guess("side to move", passage.line, text)
        return game.parse(f"{'BW'[player]}:{lists}").text()

    def _cite(self, move: WrittenMove) -> str:
        """With its number as the file counts: `7.` for the side that starts, `7...` for a reply."""
        made = self.first_player + move.number
        return f"move {made // 2 + 1}{'...' if made % 2 else '.'} {shorten(move.text, 60)}"

    def _ours(self, move: WrittenMove) -> str:
        text = move.text
        if move.via and len(ends := re.findall(SQUARE, text)) > 1:
            text = "x".join([ends[0], *move.via.split(), ends[-1]])
        try:
            return self.dialect.read_move(text)
        except InputError as error:
            self.line = move.line
            raise InputError(f"{self._cite(move)}: {error}") from None

    def _read_moves(self, start: State, moves: list[WrittenMove]) -> Reading:
        ours = [self._ours(move) for move in moves]
        try:
            reading = read_moves(start, ours)
        except UnreadableMoveError as error:
            self.line = moves[error.index].line
            raise InputError(f"{self._cite(moves[error.index])} {self._refusal(error)}") from None

        def note(kind: str, index: int, reason: str) -> None:
            meant = self.dialect.write_squares(reading.moves[index])
            text = f"{self._cite(moves[index])} was read as {meant}: {reason}"
            self.written.guess(kind, moves[index].line, text)

        for index, (text, meant) in enumerate(zip(ours, reading.moves, strict=True)):
            if ("x" in text) != ("x" in meant):
                note("separator", index, "its squares overrule its separator")
                break
        for doubt in reading.doubts[:1]:
            note("ambiguous capture", doubt.index, "that capture fits what follows")
        return reading

    def _refusal(self, error: UnreadableMoveError) -> str:
        if error.meanings:
            return f"could be {self.dialect.write_squares(' or '.join(error.meanings))}"
        if not (legal := error.state.legal_moves()):
            return "comes after the end of the game"
        return (
            f"is illegal under rules={error.state.game.options['rules']}; "
            f"the legal moves are {self.dialect.write_squares(', '.join(legal))}"
        )

    def _result(self, final: State) -> str:
        """The board's result wins over the tag's, and that over the one after the moves."""
        written, claims = self.written, {}
        texts = {"the Result tag": self.tags.get("result"), "the end of the moves": written.result}
        for source, text in texts.items():
            result = _RESULTS.get(tidy_move(text or ""))
            if result is None:
                written.guess("odd result", self.line, f"the result {shorten(text, 60)} is unknown")
            elif result != UNFINISHED:
                claims[f"{source} says {text}"] = result
        if final.is_over:
            claims = {
                f"the board says {WRITTEN_RESULTS[result_of(final)]}": result_of(final)
            } | claims
        if len(set(claims.values())) > 1:
            written.guess("results", self.line, f"{' and '.join(claims)}; the first was taken")
        return next(iter(claims.values()), UNFINISHED)


def _starting_from(position: str, game: Dames, seed: int) -> Dames:
    if game.options["first_player"] == "random" and position == game.initial_state(seed).text():
        return game
    return _dames(tuple({**game.options, "position": position}.items()), game.dialect)


def read(text: str, options: Mapping[str, Any]) -> Iterator[Record | Fault]:
    """Each game of a file's `text`. The game's `options` win over what its tags say."""
    checked = resolve(Dames.name, Dames.known_options(), options)
    given = {name: checked[name] for name in options}
    first_square = re.search(r"(?<![0-9.])1\.\s*+([a-h0-9])[0-9]?[-x:a-h]", text)
    algebraic = bool(first_square and first_square[1].isalpha())
    for written, is_cut in split_games(text):
        reader = _Reader(written, given, algebraic)
        try:
            *passages, last = reader.records()
        except InputError as error:
            is_at_end = is_cut and reader.line > text.rstrip().count("\n")
            cause = f"the file stops in mid-game, and {error}" if is_at_end else str(error)
            yield Fault(reader.line, cause, maybe_other_variant=reader.is_untagged)
            continue
        algebraic = reader.algebraic
        is_problem = last.game.options["position"] and not last.moves
        if is_cut and not is_problem and (last.declared or last.result == UNFINISHED):
            words = "the file stops in mid-game, with no * or result at its end; it may be cut off"
            written.guess("cut off", written.line, words)
        yield from passages
        yield replace(last, guesses=tuple(written.guesses.values()))
