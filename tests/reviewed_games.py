"""Games for the tests of reviews, pages and notebooks."""

from xml.etree import ElementTree

import ludotheque
from ludotheque.core.record import Record, result_of

HOSTILE = "</script><b>&amp; $x$ <!--<script>\"'"
SMALL_JUDGE = "heuristic@50"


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
