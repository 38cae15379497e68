"""Scripted Mouse Race cases, with expectations worked out by hand from the rules.

Each starts with the die already rolled, and no expectation depends on a later roll, so the same
list serves an implementation whose dice cannot be controlled.
"""

from dataclasses import dataclass

from tests.reference.mouse_race import CARD_SQUARES, DECK

# A card that does nothing with fewer than four players: somewhere for a chain to end.
BLANK = "run3"
OPTIONAL_FIELDS = ["up", "stop", "trap", "dogs", "misses"]


@dataclass(frozen=True)
class Scenario:
    why: str
    players: int
    position: str
    moves: list
    expected: dict  # some of the fields after the moves; None for one that must be absent
    legal: list | None = None  # the legal moves then, if they matter
    winner: int | None = None  # None: the game must still be going on


def check(scenario, fields, moves, returns):
    """Assert the scenario on the fields, legal moves and returns that follow its moves."""
    why = scenario.why
    found = {key: fields.get(key) for key in scenario.expected}
    assert found == scenario.expected, f"{why}: {found} instead of {scenario.expected}"
    if scenario.legal is not None:
        assert sorted(moves) == sorted(scenario.legal), f"{why}: the legal moves are {moves}"
    if scenario.winner is None:
        assert moves, f"{why}: the game is over"
        due = [0] * scenario.players
    else:
        assert not moves, f"{why}: the game goes on"
        due = [-1 / (scenario.players - 1)] * scenario.players
        due[scenario.winner] = 1
    close = all(abs(paid - owed) < 1e-6 for paid, owed in zip(returns, due, strict=True))
    assert close, f"{why}: the returns are {returns} instead of {due}"


def lay(cards):
    """The full deck in order of squares: `cards` on their squares, and the rest elsewhere."""
    assert set(cards) <= set(CARD_SQUARES), cards
    rest = list(DECK)
    for card in cards.values():
        rest.remove(card)
    return ",".join(cards.get(square) or rest.pop() for square in CARD_SQUARES)


def position(mice, roll, cards=None, *, player=0, houses="27,33,30,36", **optional):
    """Unless `houses` says otherwise, players 0 to 3 live on 27, 33, 30 and 36."""
    text = f"player={player} roll={roll} mice={mice} houses={houses} cards={lay(cards or {})}"
    for key in sorted(optional, key=OPTIONAL_FIELDS.index):
        text += f" {key}={optional[key]}"
    return text


def case(why, text, moves, *, legal=None, winner=None, **expected):
    players = len(text.split("mice=")[1].split()[0].split(","))
    expected = {key: None if value is None else str(value) for key, value in expected.items()}
    return Scenario(why, players, text, moves, expected, legal, winner)


def squares_but(*forbidden):
    return [f"square {square}" for square in CARD_SQUARES if square not in forbidden]


F, B = "forward", "back"

# fmt: off
TURNS = [
    case("the card stopped on is turned, those passed are not, and play goes on",
         position("0,0", 3, {2: "cat", 3: BLANK}), [F],
         mice="3,0", up=3, player=1, choose=None, next=None, acted=None),
    case("play passes from the last player to the first",
         position("0,0,0,0", 3, {3: "dog"}, player=3), [F], mice="0,0,0,3", player=0),
    case("a face-up card acts again",
         position("0,0", 3, {3: "dog"}, up=3), [F], dogs=0, up=3),
    case("mice share a square, which acts only on the newcomer",
         position("0,3", 3, {3: "dog"}, up=3), [F], mice="3,3", dogs=0),
    case("short of its house a mouse can only go forward",
         position("26,0", 2), [], legal=[F], player=0, roll=2),
    case("past someone else's house a mouse can only go forward",
         position("0,31", 2, player=1), [], legal=[F]),
    case("past its own house a mouse may go either way",
         position("28,0", 2), [], legal=[F, B]),
    case("a mouse may go back past its house",
         position("28,0", 4, {24: "dog"}), [B], mice="24,0", dogs=0),
    case("a mouse past its house may still go forward",
         position("28,0", 1, {29: BLANK}), [F], mice="29,0"),
    case("a mouse bounces back from 36 by the excess",
         position("34,0", 6, {32: "dog"}), [F], mice="32,0", dogs=0),
    case("forward from 36 is all bounce",
         position("36,0", 2, {34: BLANK}), [F], mice="34,0"),
    case("a mouse that bounces back to its own square stops on it anew",
         position("35,0", 2, {35: "dog"}, up=35), [F], mice="35,0", dogs=0),
]

HOUSES = [
    case("stopping on one's own house wins",
         position("24,0", 3), [F], winner=0, mice="27,0", player=1, roll=None),
    case("the losers share the loss",
         position("0,0,28,0", 2, player=2), [F], winner=2, mice="0,0,30,0"),
    case("passing one's own house does not win",
         position("25,0", 3, {28: BLANK}), [F], mice="28,0"),
    case("another player's house does nothing",
         position("29,0", 4), [F], mice="33,0", up=None, player=1),
    case("going back onto one's house wins",
         position("31,0", 4), [B], winner=0, mice="27,0"),
    case("bouncing onto one's house wins",
         position("0,35", 4, player=1), [F], winner=1, mice="0,33"),
    case("bouncing off one's house on 36 does not win",
         position("34,0", 3, {35: BLANK}, houses="36,33,30,27"), [F], mice="35,0"),
    case("an advance onto one's house wins",
         position("24,0", 1, {25: "advance2"}), [F], winner=0, mice="27,0"),
    case("a mouse pushed onto its house wins out of turn",
         position("0,31", 3, {3: "push2"}), [F, "mouse 1"], winner=1, mice="3,33"),
    case("a mouse pulled onto its house wins out of turn",
         position("0,34,0", 3, {3: "pull1"}), [F, "mouse 1"], winner=1, mice="3,33,0"),
    case("a mouse that runs onto its house wins out of turn",
         position("0,31", 3, {3: "run1"}), [F], winner=1, mice="3,33"),
]

MOVING_CARDS = [
    case("advance 1", position("0,0", 3, {3: "advance1", 4: BLANK}), [F], mice="4,0", up="3,4"),
    case("advance 2", position("0,0", 3, {3: "advance2", 5: BLANK}), [F], mice="5,0", up="3,5"),
    case("advance 3", position("0,0", 3, {3: "advance3", 6: BLANK}), [F], mice="6,0", up="3,6"),
    case("effects chain",
         position("0,0", 1, {1: "advance1", 2: "advance3", 5: "dog"}), [F],
         mice="5,0", up="1,2,5", dogs=0),
    case("an advance goes forward even after going back",
         position("29,0", 6, {23: "advance2", 25: BLANK}), [B], mice="25,0"),
    case("an advance bounces",
         position("32,0", 3, {35: "advance3", 34: BLANK}), [F], mice="34,0", up="34,35"),
    case("a push offers every other mouse",
         position("0,0,5,0", 3, {3: "push1"}), [F], legal=["mouse 1", "mouse 2", "mouse 3"],
         player=0, choose="card", roll=None, up=3, next=None, acted="3///"),
    case("a choice with one option is still a step",
         position("0,0", 3, {3: "push1"}), [F], legal=["mouse 1"], choose="card", mice="3,0"),
    case("push 1, and the square acts on the pushed mouse",
         position("0,5", 3, {3: "push1", 6: "dog"}), [F, "mouse 1"],
         mice="3,6", dogs=1, player=1, choose=None, acted=None),
    case("push 2",
         position("0,0,5", 3, {3: "push2", 7: BLANK}), [F, "mouse 2"], mice="3,0,7", player=1),
    case("a pushed mouse bounces",
         position("0,36", 3, {3: "push2", 34: BLANK}), [F, "mouse 1"], mice="3,34"),
    case("pull 1, and the square acts on the pulled mouse",
         position("0,7", 3, {3: "pull1", 6: "dog"}), [F, "mouse 1"], mice="3,6", dogs=1),
    case("pull 2",
         position("0,7", 3, {3: "pull2", 5: BLANK}), [F, "mouse 1"], mice="3,5"),
    case("a mouse going backwards halts at the start",
         position("0,1", 3, {3: "pull2"}), [F, "mouse 1"], mice="3,0", up=3),
    case("a mouse at the start can be pulled, and stays",
         position("0,0", 3, {3: "pull1"}), [F, "mouse 1"], mice="3,0", player=1),
    case("her turn to run moves the mouse of that colour, without a choice",
         position("0,0,5", 3, {3: "run2", 7: "dog"}), [F],
         mice="3,0,7", dogs=2, player=1, choose=None),
    case("her turn to run moves the fourth mouse when it is in play",
         position("0,0,0,0", 3, {3: "run3", 2: "dog"}), [F], mice="3,0,0,2", dogs=3),
    case("her turn to run moves the mouse that stopped there if it is its colour",
         position("0,0", 3, {3: "run0", 5: BLANK}), [F], mice="5,0"),
    case("her turn to run does nothing for a colour not in play",
         position("0,0", 3, {3: "run2"}), [F], mice="3,0", up=3, player=1),
]

CHAINS = [
    case("the owner of the mouse that stopped chooses, even out of turn",
         position("0,0,5", 3, {3: "push1", 6: "pull2"}), [F, "mouse 2"],
         legal=["mouse 0", "mouse 1"], player=2, choose="card", next=1, acted="3//6"),
    case("a choice out of turn leaves the order of play alone",
         position("0,0,5", 3, {3: "push1", 6: "pull2", 1: BLANK}), [F, "mouse 2", "mouse 0"],
         mice="1,0,6", player=1, choose=None, next=None),
    case("a player who chooses out of turn may also be next",
         position("0,5", 3, {3: "run1", 7: "swap"}), [F],
         player=1, choose="card", next=1, acted="3/7"),
    case("an advance that bounces back to itself acts once",
         position("34,0", 1, {35: "advance2"}), [F], mice="35,0", player=1),
    case("a card acts once on a mouse within a roll",
         position("0,7", 3, {3: "advance2", 5: "push1", 8: "pull2"}), [F, "mouse 1", "mouse 0"],
         mice="3,8", player=1, choose=None),
    case("a card that has acted on one mouse still acts on another",
         position("0,2", 3, {3: "push1"}), [F, "mouse 1"],
         legal=["mouse 0"], mice="3,3", player=1, choose="card", acted="3/3"),
    case("the card that a mouse began its turn on has not acted in this roll",
         position("3,7", 2, {3: "dog", 5: "push1", 8: "pull2"}, up=3), [F, "mouse 1", "mouse 0"],
         mice="3,8", dogs=0),
]

CATS_AND_DOGS = [
    case("a cat sends the mouse back to the start",
         position("12,0", 3, {15: "cat"}), [F], mice="0,0", up=15),
    case("a cat's victim does not halt at the STOP or the trap",
         position("12,0", 3, {15: "cat"}, stop=7, trap=5), [F], mice="0,0"),
    case("a dog wards off a cat and is used up",
         position("12,0", 3, {15: "cat"}, dogs="0,1"), [F], mice="15,0", up=15, dogs=1),
    case("another mouse's dog is no help",
         position("12,0", 3, {15: "cat"}, dogs=1), [F], mice="0,0", dogs=1),
    case("a dog protects a pushed mouse",
         position("0,14", 3, {3: "push1", 15: "cat"}, dogs=1), [F, "mouse 1"],
         mice="3,15", dogs=None),
    case("a mouse keeps one dog at most",
         position("0,0", 3, {3: "dog"}, dogs=0), [F], dogs=0),
]

ORDER_OF_PLAY = [
    case("a greedy mouse must miss a turn",
         position("0,0", 3, {3: "greedy"}), [F], misses=0, player=1),
    case("a missed turn passes without a step",
         position("0,0,0", 3, {3: BLANK}, misses=1), [F], misses=None, player=2),
    case("when everyone must miss a turn, play comes round again",
         position("0,0", 3, {3: "greedy"}, misses=1), [F], misses=None, player=1),
    case("misses do not add up",
         position("0,5", 3, {3: "push1", 6: "greedy"}, misses=1), [F, "mouse 1"],
         mice="3,6", misses=None, player=0),
    case("a pending miss does not take away a choice out of turn",
         position("0,5", 3, {3: "push1", 6: "pull1"}, misses=1), [F, "mouse 1"],
         player=1, choose="card", misses=1),
    case("play again",
         position("0,0", 3, {3: "again"}), [F], mice="3,0", player=0, next=None),
    case("play again out of turn skips the players between, and play goes on from there",
         position("0,0,5,0", 3, {3: "push1", 6: "again"}), [F, "mouse 2"], player=2, next=None),
    case("play again gives no extra turn to a player who was next anyway",
         position("0,5,0", 3, {3: "push1", 6: "again"}), [F, "mouse 1"], player=1, next=None),
    case("a pending miss uses up play again",
         position("0,0,5,0", 3, {3: "push1", 6: "again"}, misses=2), [F, "mouse 2"],
         player=3, misses=None),
    case("a player skipped by play again keeps their miss",
         position("0,0", 3, {3: "again"}, misses=1), [F], player=0, misses=1),
]

SWAPS = [
    case("change house offers the three other cards, dealt or not",
         position("0,0", 3, {3: "swap"}, player=1), [F], legal=["house 0", "house 2", "house 3"]),
    case("a swap with a player",
         position("0,0", 3, {3: "swap"}), [F, "house 1"], houses="33,27,30,36", player=1),
    case("a swap with an undealt card",
         position("0,0", 3, {3: "swap"}), [F, "house 3"], houses="36,33,30,27"),
    case("a player handed the house they stand on wins",
         position("0,27", 3, {3: "swap"}), [F, "house 1"], winner=1, houses="33,27,30,36"),
    case("a player standing on some other house does not win by a swap",
         position("0,30", 3, {3: "swap"}), [F, "house 1"], houses="33,27,30,36"),
    case("a player left out of the swap does not win by it",
         position("0,27", 3, {3: "swap"}), [F, "house 2"], houses="30,33,27,36"),
    case("a swap can put a mouse past its house",
         position("0,29", 3, {3: "swap"}), [F, "house 1"], legal=[F, B], player=1),
]

ROCKET = [
    case("the rocket joins the mouse furthest along, and that square acts",
         position("6,15,20", 4, {20: "dog"}), [F], mice="20,15,20", dogs=0, up=20),
    case("the rocket does nothing when nobody is ahead",
         position("6,3", 4), [F], mice="10,3", up=None, player=1),
    case("a mouse on the rocket is not ahead",
         position("6,10", 4), [F], mice="10,10", player=1),
    case("passing the rocket does nothing",
         position("8,20", 3, {11: BLANK}), [F], mice="11,20"),
    case("the rocket flies over the STOP",
         position("6,20", 4, {20: BLANK}, stop=15), [F], mice="20,20"),
    case("the rocket may land on the STOP, whose card stays covered",
         position("6,20", 4, {20: "cat"}, stop=20), [F], mice="20,20", up=None),
    case("the rocket joins a mouse in the trap",
         position("6,0,20", 4, {20: "cat"}, trap=20), [F], mice="20,0,20", up=None, player=1),
    case("the rocket may land on a cat",
         position("6,20", 4, {20: "cat"}, up=20), [F], mice="0,20"),
    case("the rocket onto one's own house wins",
         position("6,27", 4), [F], winner=0, mice="27,27"),
    case("the rocket onto another house does not win",
         position("6,30", 4), [F], mice="30,30"),
    case("an advance onto the rocket fires it",
         position("6,20", 2, {8: "advance2", 20: "swap"}), [F],
         mice="20,20", choose="card", acted="8,10,20/"),
    case("a pull onto the rocket fires it",
         position("14,11", 1, {15: "pull1"}), [F, "mouse 1"],
         mice="15,15", player=1, choose="card", acted="15/10,15"),
    case("the leader pulled onto the rocket has nobody to join",
         position("0,11", 3, {3: "pull1"}), [F, "mouse 1"], mice="3,10"),
    case("the rocket acts once on a mouse within a roll",
         position("6,12", 4, {12: "push1", 13: "pull2"}), [F, "mouse 1", "mouse 0"],
         mice="10,13", player=1, choose=None),
]

STOP = [
    case("the STOP may go on any card but a face-up cat or the trap",
         position("0,0", 3, {3: "stop", 5: "cat", 6: "cat", 7: "dog"}, up="5,7", trap=9), [F],
         legal=squares_but(5, 9)),
    case("the STOP is placed, without turning the card",
         position("0,0", 3, {3: "stop"}), [F, "square 17"], stop=17, up=3, player=1),
    case("the STOP is moved",
         position("0,0", 3, {3: "stop"}, stop=20), [F, "square 17"], stop=17),
    case("the STOP may be left where it lies",
         position("0,0", 3, {3: "stop"}, stop=20), [F, "square 20"], stop=20, player=1),
    case("the STOP may not be left under the trap",
         position("0,0", 3, {3: "stop"}, stop=20, trap=20), [F], legal=squares_but(20)),
    case("the STOP halts a mouse, and its card is neither turned nor acts",
         position("0,0", 6, {4: "cat"}, stop=4), [F], mice="4,0", up=None, stop=4),
    case("a face-up card under the STOP does not act",
         position("0,0", 4, {4: "dog"}, up=4, stop=4), [F], mice="4,0", dogs=None, up=4),
    case("the STOP halts a mouse going back, short of its house",
         position("31,0", 4, stop=29), [B], mice="29,0"),
    case("the STOP halts a mouse after it has bounced",
         position("35,0", 6, stop=32), [F], mice="32,0"),
    case("a mouse that leaves the STOP halts on bouncing back to it",
         position("35,0", 5, stop=35), [F], mice="35,0", player=1),
    case("the STOP halts an advance",
         position("0,0", 3, {3: "advance3"}, stop=4), [F], mice="4,0"),
    case("the STOP halts a pushed mouse",
         position("0,5", 3, {3: "push2"}, stop=6), [F, "mouse 1"], mice="3,6"),
    case("the STOP halts a pulled mouse",
         position("0,7", 3, {3: "pull2"}, stop=6), [F, "mouse 1"], mice="3,6"),
    case("a mouse leaves the STOP freely",
         position("4,0", 1, {5: BLANK}, stop=4), [F], mice="5,0", stop=4),
    case("a card moves a mouse off the STOP",
         position("0,6", 3, {3: "push2", 8: BLANK}, stop=6), [F, "mouse 1"], mice="3,8"),
    case("moving the STOP away does nothing to the mouse that stood on it",
         position("0,6", 3, {3: "stop", 6: "cat"}, stop=6), [F, "square 17"], mice="3,6", up=3),
]

TRAP = [
    case("the trap may go on any card but a face-up cat, even on the STOP or where it lies",
         position("0,0", 3, {3: "trap", 5: "cat", 6: "cat"}, up=5, stop=8, trap=9), [F],
         legal=squares_but(5)),
    case("the trap is placed, without turning the card",
         position("0,0", 3, {3: "trap"}), [F, "square 17"], trap=17, up=3, player=1),
    case("the trap is moved, and may be laid on the STOP",
         position("0,0", 3, {3: "trap"}, stop=17, trap=20), [F, "square 17"], stop=17, trap=17),
    case("the trap may be laid under the mouse that lays it",
         position("0,0", 3, {3: "trap"}), [F, "square 3"], mice="3,0", trap=3, player=1),
    case("the trap may be laid under another mouse",
         position("0,0,7", 3, {3: "trap"}), [F, "square 7"], mice="3,0,7", trap=7, player=1),
    case("the trap card does nothing while a mouse is in the trap",
         position("0,0,7", 3, {3: "trap"}, trap=7), [F], trap=7, up=3, player=1, choose=None),
    case("the card under the trap is neither turned nor acts",
         position("0,0", 4, {4: "cat"}, trap=4), [F], mice="4,0", up=None, player=1),
    case("a face-up card under the trap does not act",
         position("0,0", 4, {4: "advance1"}, up=4, trap=4), [F], mice="4,0"),
    case("a passing mouse is not caught",
         position("0,0", 5, {5: BLANK}, trap=4), [F], mice="5,0"),
    case("the trap on the STOP catches a mouse that would have passed",
         position("0,0", 6, stop=4, trap=4), [F], mice="4,0", up=None, player=1),
    case("a 4 frees a mouse, which moves by that roll and leaves the trap behind",
         position("4,0", 4, {8: "dog"}, trap=4), [F], mice="8,0", dogs=0, trap=4),
    case("a freed mouse may go back",
         position("31,0", 4, trap=31), [B], winner=0),
    case("a freed mouse may bounce back into the trap",
         position("34,0", 4, trap=34), [F], mice="34,0", up=None, player=1),
    case("the trap can be moved as soon as its mouse is out",
         position("4,0", 5, {9: "trap"}, trap=4), [F], legal=squares_but(), choose="card"),
    case("a mouse can be pushed into the trap",
         position("0,0,5", 3, {3: "push2"}, trap=7), [F, "mouse 2"], mice="3,0,7", up=3),
    case("a push cannot choose a caught mouse",
         position("0,0,7", 3, {3: "push1"}, trap=7), [F], legal=["mouse 1"]),
    case("a pull cannot choose a caught mouse",
         position("0,7,0", 3, {3: "pull1"}, trap=7), [F], legal=["mouse 2"]),
    case("a card with no option does nothing",
         position("0,7", 3, {3: "push1"}, trap=7), [F], mice="3,7", up=3, choose=None),
    case("her turn to run does not move a caught mouse",
         position("0,0,7", 3, {3: "run2"}, trap=7), [F], mice="3,0,7", player=1),
    case("a caught player's house card can still be taken",
         position("0,0,7", 3, {3: "swap"}, trap=7), [F, "house 2"], houses="30,33,27,36"),
    case("a caught mouse with a pending miss misses its turn, whatever it would roll",
         position("0,7", 3, {3: BLANK}, trap=7, misses=1), [F], player=0, misses=None),
]
# fmt: on

SCENARIOS = [
    *TURNS,
    *HOUSES,
    *MOVING_CARDS,
    *CHAINS,
    *CATS_AND_DOGS,
    *ORDER_OF_PLAY,
    *SWAPS,
    *ROCKET,
    *STOP,
    *TRAP,
]
