"""The syntax of PDN: cutting a file into games, tags and moves, and telling their variant."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ludotheque.core.record import DRAW, Fault, Guess, win_for
from ludotheque.games.dames.notation import SQUARE, TOP_RIGHT, Dialect, is_capture
from ludotheque.support.errors import InputError, shorten

# The first number is the score of the side that starts the game, whatever its colour.
WRITTEN_RESULTS = {win_for(0): "1-0", win_for(1): "0-1", DRAW: "1/2-1/2"}
# These hold what PDN has no place for.
OWN_TAGS = tuple(f"Ludotheque{name}" for name in ("Version", "Options", "Seed", "Opening"))
MARKS_TAG = "LudothequeMarks"  # the lists that our positions have and a FEN has not
# What a record holds in other ways than in its `tags`.
READ_TAGS = {
    name.lower()
    for name in ("Black", "White", "Result", "GameType", "SetUp", "FEN", MARKS_TAG, *OWN_TAGS)
}


MAX_TAG_LENGTH = 10_000
_GAP = r"[^\S\n]*+"
_MOVE = rf"{SQUARE}(?:{_GAP}[-–—x×:]\s*+{SQUARE}|(?=[a-h]){SQUARE})++"
_HUFF = rf"\*{SQUARE}(?![-–x×:.…0-9a-h])"  # or else the star ends a game, and the next begins
_FORCED = r"\*(?!\s*+(?:1\.(?!\s*+\.)|\[|\Z))"  # likewise for the star that marks a forced move
# Whatever starts a token also ends one, and nothing backtracks far, so that time stays linear.
_TOKEN = re.compile(
    rf"""[\s\ufeff\u200b]*+(?:
      (?P<tag>\[\s*+(?P<name>\w++)\s*+
        "(?P<value>(?:\\.|[^\\\n]){{0,{MAX_TAG_LENGTH}}}? | (?:\\"|[^"]){{0,{MAX_TAG_LENGTH}}})"
        \s*+\])
    | (?P<broken_tag>\[.*+)
    | (?P<setup>/\s*+FEN\s*+"(?P<fen>[^"/]*+)"\s*+/)
    | \{{\s*+(?P<aside>\*(?:{SQUARE}|resign))\s*+\}}
    | \{{\[%via(?P<via>(?:\s++{SQUARE})++)\]\}}
    | (?P<skipped>\{{[^{{}}]*+\}} | %.*+ | [0-9]++{_GAP}\.++ | [.…]++ | \$[0-9]++ | [!?]++ | \Z)
    | (?P<comment>\{{(?:[^}}\n]++|\n(?!\[\w++[ ]"))*+(?P<closed>\}})?)
    | (?P<semicolon>;) | (?P<open>\() | (?P<close>\))
    | (?P<result>(?:1/2|½)(?:{_GAP}[-–]{_GAP}(?:1/2|½))?
        | (?:[012]{_GAP}[-–]{_GAP}0|0{_GAP}[-–]{_GAP}[12]|1[-–]1)(?![0-9])
        | (?!{_HUFF})\*)
    | (?P<move>{_MOVE} | {_HUFF})(?:[!?+\#]|{_FORCED})*+
    | (?P<junk>[^\s\[{{();]++)
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_SEMICOLONS = {
    "separator": "a semicolon, which PDN does not have, was read as a space between moves",
    "remark": "the moves after a semicolon were skipped, with the rest of the line, as a comment",
}
TYPE_OF_RULES = {"american": "21", "czech": "29"}
_RULES_OF_TYPE = {number: rules for rules, number in TYPE_OF_RULES.items()}
_OTHER_TYPES = {
    "0": "chess",
    "1": "Chinese chess",
    "20": "international draughts, on a 10×10 board",
    "22": "Italian draughts",
    "23": "pool checkers",
    "24": "Spanish draughts",
    "25": "Russian draughts",
    "26": "Brazilian draughts",
    "27": "Canadian draughts, on a 12×12 board",
    "28": "Portuguese draughts",
    "30": "Turkish draughts",
    "31": "Thai draughts",
    "40": "Frisian draughts, on a 10×10 board",
    "41": "Spantsiretti draughts, on a 10×8 board",
    "50": "Othello",
}
_GAME_TYPE = re.compile(
    r"0*?(?P<number>[0-9]{1,3})(?:,(?P<colour>[WB])(?:,(?P<width>[0-9]{1,3}),(?P<height>[0-9]{1,3})"
    r"(?:,(?P<notation>[ANS])(?P<corner>[0-3])(?:,(?P<inverted>[01]))?)?)?)?"
)
_RULES_OF_WORD = {"american": "american", "english": "american", "czech": "czech"}
_EMPTY_WORDS = {"draughts", "checkers", "from", "position"}
_FIRST_SQUARES = 12  # those of the side that starts


class WrittenMove(NamedTuple):
    """A move in lower case. The jumps of a capture that were written one by one are joined."""

    text: str
    line: int
    number: int  # of the moves written before it, huffs aside
    via: str = ""  # the squares that a capture really landed on, where PDN prescribes others


class Passage(NamedTuple):
    """The moves up to the next set-up command, and the command before them, if any."""

    fen: str
    line: int
    moves: list[WrittenMove]


@dataclass
class WrittenGame:
    """What a file says of one game."""

    line: int = 0
    tags: dict[str, str] = field(default_factory=dict)
    passages: list[Passage] = field(default_factory=lambda: [Passage("", 0, [])])
    result: str | None = None  # what ends its moves
    fault: Fault | None = None
    guesses: dict[str, Guess] = field(default_factory=dict)
    has_broken_part: bool = False
    open_variations: int = 0
    moves_written: int = 0

    def guess(self, kind: str, line: int, text: str) -> None:
        """Note a guess, unless one of its `kind` has been made."""
        self.guesses.setdefault(kind, Guess(kind, line, text))

    def spoil(self, line: int, cause: str) -> None:
        """Note a fault, unless there is an earlier one."""
        self.fault = self.fault or Fault(line, cause)

    def finished(self) -> Iterator["WrittenGame"]:
        """Return this game, or nothing if it is only prose between games."""
        if self.open_variations:
            self.spoil(self.line, "a variation is opened with ( and never closed")
        if self.tags or self.has_broken_part or any(map(any, self.passages)):
            yield self


def _tokens(text: str) -> Iterator[tuple[str, re.Match[str], int]]:
    line, counted, position, moves_end = 1, 0, 0, 0
    while position < len(text) and (token := _TOKEN.match(text, position)):
        kind, position = str(token.lastgroup), token.end()
        line += text.count("\n", counted, token.start(kind))
        counted = token.start(kind)
        if kind == "semicolon" and position > moves_end:
            # As in chess, it starts a comment; but not where only moves follow it on its line.
            end = text.find("\n", position) % (len(text) + 1)
            kinds = {each.lastgroup for each in _TOKEN.finditer(text, position, end)}
            starts_line = not token.start() or "\n" in token[0]
            if starts_line or "junk" in kinds or not kinds & {"move", "result"}:
                kind, position = "remark" if "move" in kinds and not starts_line else "skipped", end
            else:
                kind, moves_end = "separator", end
        if kind not in ("skipped", "semicolon") and not token["closed"]:
            yield kind, token, line


def _games_of_header(game: WrittenGame, header: list[tuple[str, str, int]]) -> list[WrittenGame]:
    """The games that a run of tags describes. Problems often have nothing between their tags.

    One repeated tag is a slip. Several, or another FEN, are another game.
    """
    groups: list[tuple[int, dict[str, str]]] = []
    for name, value, line in header:
        if not groups or name in groups[-1][1]:
            groups.append((line, {}))
        groups[-1][1][name] = value
    games = [game]
    for line, tags in groups:
        known = games[-1].tags
        repeated = [name for name in tags if name in known]
        if repeated[1:] or any(n.upper() == "FEN" and tags[n] != known[n] for n in repeated):
            games.append(WrittenGame(line))
        elif repeated:
            text = f"the tag {shorten(repeated[0], 60)} is given twice; the second was taken"
            games[-1].guess("repeated tag", line, text)
        games[-1].tags |= tags
    return games


def split_games(text: str) -> Iterator[tuple[WrittenGame, bool]]:
    """Each game of a file's `text`, and whether the file stops before anything ends that game."""
    game, past_tags = WrittenGame(), False
    header: list[tuple[str, str, int]] = []

    def ended(games: list[WrittenGame], is_cut: bool = False) -> Iterator[tuple[WrittenGame, bool]]:
        return ((whole, is_cut) for each in games for whole in each.finished())

    for kind, token, line in _tokens(text):
        is_tag = kind in ("tag", "broken_tag")
        if is_tag and past_tags:  # a game may lack its result
            yield from ended([game])
            game, past_tags = WrittenGame(), False
        game.line = game.line or line
        if kind == "tag":
            header.append((token["name"], re.sub(r'\\([\\"])', r"\1", token["value"]), line))
            continue
        *problems, game = _games_of_header(game, header) if header else [game]
        yield from ended(problems) if problems else ()
        header.clear()
        past_tags = not is_tag
        if kind == "result" and not game.open_variations:
            game.result = token[kind]
            yield from ended([game])
            game, past_tags = WrittenGame(), False
        else:
            _add_token(game, kind, token, line)
    *problems, game = _games_of_header(game, header)
    yield from ended(problems)
    yield from ended([game], is_cut=True)


def _add_token(game: WrittenGame, kind: str, token: re.Match[str], line: int) -> None:
    moves = game.passages[-1].moves
    if kind == "broken_tag":
        game.has_broken_part = True
        game.spoil(line, f'a tag looks like [Name "value"], not {shorten(token[kind], 60)}')
    elif kind == "comment":
        game.has_broken_part = True
        game.spoil(line, "a comment is opened with { and never closed")
    elif kind == "open":
        game.open_variations += 1
    elif game.open_variations:
        game.open_variations -= kind == "close"
    elif kind in ("move", "aside"):
        _add_move(game, token[kind].lower(), line)
    elif kind == "via":
        moves[-1:] = [move._replace(via=token[kind].lower()) for move in moves[-1:]]
    elif kind == "setup":
        game.passages.append(Passage(token["fen"].strip() or ":", line, []))
    elif kind in _SEMICOLONS:
        game.guess(kind + " semicolon", line, _SEMICOLONS[kind])
    elif not game.fault:
        game.spoil(line, f"{shorten(token[kind], 60)} is not a move, a move number or a result")


def _add_move(game: WrittenGame, text: str, line: int) -> None:
    moves = game.passages[-1].moves
    before = moves[-1].text if moves and is_capture(text) else ""
    origin = re.findall(SQUARE, text)[:1]
    # The other side cannot start from the square that this one has just landed on.
    if is_capture(before) and len(before) < 200 and re.findall(SQUARE, before)[-1:] == origin:
        moves[-1] = moves[-1]._replace(text=before + text.removeprefix(origin[0]))
    else:
        moves.append(WrittenMove(text, line, game.moves_written))
    game.moves_written += not text.startswith("*")


class Variant(NamedTuple):
    """The preset that a game's tags name, if any, and its dialect."""

    rules: str | None
    dialect: Dialect
    was_turned: bool = False  # the first move overruled the tags as to which side is where


def _from_game_type(text: str, algebraic: bool) -> Variant:
    parts = _GAME_TYPE.fullmatch(re.sub(r"\s", "", text).upper())
    if not parts:
        raise InputError(f"GameType looks like 21 or 21,B,8,8,N1,0, not {shorten(text, 60)}")
    number = parts["number"]
    if number not in _RULES_OF_TYPE:
        raise InputError(
            f"GameType {number!r} is {_OTHER_TYPES.get(number, 'another game')}; "
            "Dames reads 8×8 games of GameType 21 (American) and 29 (Czech)"
        )
    if parts["width"] and (int(parts["width"]), int(parts["height"])) != (8, 8):
        raise InputError(
            f"its GameType gives a {parts['width']}×{parts['height']} board, and Dames has 8×8"
        )
    rules = _RULES_OF_TYPE[number]
    white_starts = parts["colour"] == "W" if parts["colour"] else rules == "czech"
    if not parts["notation"] or (parts["notation"] != "N") != algebraic:
        return Variant(rules, Dialect(white_starts, algebraic))
    corner, inverted = int(parts["corner"]), parts["inverted"] == "1"
    return Variant(rules, Dialect(white_starts, algebraic, corner, inverted))


def _rules_of_name(name: str) -> str | None:
    words = set(re.findall(r"\w+", name.lower()))
    named = {_RULES_OF_WORD.get(word) for word in words - _EMPTY_WORDS}
    if len(named) > 1 or None in named:
        raise InputError(
            f"its Variant is {shorten(name, 60)}; Dames reads American (English) and Czech draughts"
        )
    return named.pop() if named else "american" if words == {"checkers"} else None


def _starts_on_far_side(dialect: Dialect, move: str) -> bool:
    try:
        return dialect.read_square(re.findall(SQUARE, move)[0]) > 32 - _FIRST_SQUARES
    except (IndexError, InputError):
        return False


def variant_of(
    tags: Mapping[str, str], algebraic: bool, opening: str, knows_rules: bool
) -> Variant:
    """From a game's `tags` by lower-case name, and whether its squares are `algebraic`.

    `opening` is its first move, if that is made from the usual start.
    Where the caller `knows_rules`, the `Variant` tag, which is not standard, has no say.
    """
    if game_type := tags.get("gametype", "").strip(" ?"):
        rules, dialect, _ = _from_game_type(game_type, algebraic)
    else:
        rules = None if knows_rules else _rules_of_name(tags.get("variant", ""))
        dialect = Dialect(algebraic or rules == "czech", algebraic)
    # Programs disagree on which side of an American board has a1. The usual start settles it.
    if rules != "american" or not algebraic or not _starts_on_far_side(dialect, opening):
        return Variant(rules, dialect)
    if dialect.corner is None:
        return Variant(rules, Dialect(not dialect.white_starts, algebraic), True)
    return Variant(rules, replace(dialect, corner=TOP_RIGHT - dialect.corner), True)
