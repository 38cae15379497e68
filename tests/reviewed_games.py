"""Games for the tests of reviews, pages and notebooks."""

import re
from xml.etree import ElementTree

import ludotheque
from ludotheque.core.record import Record, result_of

HOSTILE = "</script><b>&amp; $x$ <!--<script>\"'"
SMALL_JUDGE = "heuristic@50"
# Bergholt's solution of the central game, in single jumps.
SOLUTION = re.findall(
    r"\S+",
    """d2-d4 f3-d3 e1-e3 e4-e2 c1-e1 e1-e3 e6-e4 g5-e5 d5-f5 g3-g5 g5-e5 b5-d5 c7-c5 c4-c6 e7-c7
    c7-c5 c2-c4 a3-c3 d3-b3 a5-a3 a3-c3 d5-d3 d3-b3 b3-b5 b5-d5 d5-f5 f4-d4 c4-e4 e3-e5 f5-d5
    d6-d4""",
)


def play_on(state, agent, most=10**6):
    """The moves that an agent makes for every seat, in place."""
    moves = []
    while not state.is_over and len(moves) < most:
        before, actions = state.clone(), []
        while not actions or state.mid_move:
            actions.append(agent.act(state))
            state.apply(actions[-1])
        moves.append(state.game.move_text(before.fields, actions))
    return moves


def record_of(game, moves, seed=0, names=None, **more):
    state = game.initial_state(seed)
    for move in moves:
        state.play(move)
    names = names or [f"p{seat}" for seat in range(game.players)]
    return Record(game, seed, tuple(names), tuple(moves), result_of(state), **more)


def random_record(game, most=12, seed=0, **more):
    moves = play_on(game.initial_state(seed), ludotheque.agent("random", game, seed), most)
    return record_of(game, moves, seed, **more)


def elements(markup, tag):
    """Those with this tag. The markup must be well-formed."""
    root = ElementTree.fromstring(f"<div>{markup.replace('<br>', '<br/>')}</div>")
    return [element for element in root.iter() if element.tag.split("}")[-1] == tag]


def texts(markup, tag="text"):
    return ["".join(element.itertext()) for element in elements(markup, tag)]
