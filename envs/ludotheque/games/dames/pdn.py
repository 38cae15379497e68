"""Dames in Portable Draughts Notation, as docs/records.md describes it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from ludotheque.core.game import tidy_move
from ludotheque.core.record import DRAW, UNFINISHED, Fault, Record, result_of, win_for
from ludotheque.core.state import State
from ludotheque.games.dames.game import Dames
from ludotheque.games.dames.notation import pieces, squares_in
from ludotheque.games.dames.pdn_moves import Reading, UnreadableMoveError, read_moves
from ludotheque.games.dames.pdn_syntax import Stretch, WrittenGame, WrittenMove, split_games
from ludotheque.games.dames.pdn_tags import MARKS_TAG, READ_TAGS, WRITTEN_RESULTS
from ludotheque.games.dames.pdn_variants import variant_of
from ludotheque.games.dames.pdn_writing import write
from ludotheque.games.dames.squares import SQUARE, is_algebraic
from ludotheque.support.errors import InputError, shorten
from ludotheque.support.options import resolve, whole_number

__all__ = ["read", "recognises", "write"]

_RESULTS = {text: result for result, text in WRITTEN_RESULTS.items()}
_RESULTS |= {"2-0": win_for(0), "0-2": win_for(1)}
_RESULTS |= dict.fromkeys(("1-1", "½-½", "1/2", "½", "0.5-0.5", "draw", "drawn"), DRAW)
_RESULTS |= dict.fromkeys(("1+-1-", "1--1+", "11/2-1/2", "1/2-11/2"), DRAW)  # with an advantage
_RESULTS |= dict.fromkeys(("", "*", "?", "-", "0-0"), UNFINISHED)


def recognises(text: str) -> bool:
    """Whether a file's text has a common PDN tag."""
    return re.search(r'\[(?:Event|FEN|GameType|Variant|Result|Black|White) "', text) is not None


@lru_cache(maxsize=64)
def _dames(options: tuple[tuple[str, Any], ...]) -> Dames:
    resolve(Dames.name, Dames.known_options(), dict(options))
    return Dames(**dict(options))


class _Reader:
    """Checks one written game. `line` is where a fault would be, were one found now."""

    def __init__(self, written: WrittenGame, given: Mapping[str, Any], algebraic: bool) -> None:
        self.written, self.given, self.line = written, given, written.line
        self.tags = {name.lower(): value for name, value in written.tags.items()}
        self.is_untagged = False
        self.algebraic = algebraic  # as the game before was, for a forfeit, which shows no square

    def records(self) -> list[Record]:
        """The game; or, since a record has one start, each stretch between set-up commands."""
        written, tags = self.written, self.tags
        marks = tags.get(MARKS_TAG.lower())
        fen = tags.get("fen", "").strip() + (f":{marks}" if marks else "")
        stretches = [Stretch(fen, written.line, written.stretches[0].moves), *written.stretches[1:]]
        game = self._game(stretches)
        if written.fault:
            self.line, self.is_untagged = written.fault.line, False
            raise InputError(written.fault.cause)
        seed = whole_number("LudothequeSeed", tags.get("ludothequeseed", 0), 0, None)
        names = (self._name(seat, colour) for seat, colour in enumerate(self.dialect.colours, 1))
        others = {key: text for key, text in written.tags.items() if key.lower() not in READ_TAGS}
        records = [Record(game, seed, tuple(names), (), UNFINISHED, tags=others)]
        state = game.initial_state(seed)
        self.first_player = state.current_player
        for stretch in stretches:
            self.line = stretch.line
            position = self._position(stretch, state, game) if stretch.fen else None
            if position and not records[-1].moves:
                records[-1] = replace(records[-1], game=_starting_from(position, game, seed))
                state = records[-1].game.initial_state(seed)
                self.first_player = state.current_player
            elif position and position != state.text():
                text = "a set-up command changes the position, so the game goes on as another"
                written.guess("set-up", stretch.line, text)
                restarted = _starting_from(position, game, seed)
                records.append(replace(records[-1], game=restarted, moves=()))
                state = restarted.initial_state(seed)
            moves, state, *_ = self._read_moves(state, stretch.moves)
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

    def _game(self, stretches: list[Stretch]) -> Dames:
        written, own = self.written, self.tags.get("ludothequeoptions")
        texts = [move.text for stretch in stretches for move in stretch.moves]
        fen = next((stretch.fen for stretch in stretches if stretch.fen or stretch.moves), "")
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
            return _dames(tuple({**options, **self.given}.items()))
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
        return _dames(tuple({"rules": rules, "draw_after": "none", **self.given}.items()))

    def _position(self, stretch: Stretch, before: State, game: Dames) -> str:
        """PDN lets a FEN leave out or repeat a side's list, and not know who is to move."""
        mover, *parts = self.dialect.read_fen(stretch.fen).split(":")
        if parts == ["", ""]:  # a null move
            parts = before.text().split(":")[1:3]
        sides = [side + ",".join(part[1:] for part in parts if part[:1] == side) for side in "WB"]
        lists = ":".join([*sides, *(part for part in parts if part[:1] not in ("W", "B"))])
        if mover != "?":
            return game.parse(f"{mover}:{lists}").text()
        on_board = pieces(game.parse(f"B:{lists}").fields)
        origin = [n for move in stretch.moves[:1] for n in squares_in(self._ours(move))[:1]]
        player = on_board[origin[0]].owner if origin and origin[0] in on_board else 0
        text = f"the FEN does not say who is to move; {self.dialect.colours[player]} was taken"
        self.written.guess("side to move", stretch.line, text)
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
    return _dames(tuple({**game.options, "position": position}.items()))


def read(text: str, options: Mapping[str, Any]) -> Iterator[Record | Fault]:
    """Each game of a file's `text`. The game's `options` win over what its tags say."""
    checked = resolve(Dames.name, Dames.known_options(), options)
    given = {name: checked[name] for name in options}
    first_square = re.search(r"(?<![0-9.])1\.\s*+([a-h0-9])[0-9]?[-x:a-h]", text)
    algebraic = bool(first_square and first_square[1].isalpha())
    for written, is_cut in split_games(text):
        reader = _Reader(written, given, algebraic)
        try:
            *stretches, last = reader.records()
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
        yield from stretches
        yield replace(last, guesses=tuple(written.guesses.values()))
