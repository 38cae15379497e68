"""The agents that people cite play as they did in each release, for the same seed.

This guards against change, and proves nothing else. Never edit the stored files.
"""

import hashlib
import json
from pathlib import Path

import pytest

import ludotheque

DATA = Path(__file__).parent / "data"
FILES = DATA / "reference_agents.json", DATA / "release_6c2e988" / "reference_agents.json"
STORED = [each for file in FILES for each in json.loads(file.read_text("utf-8"))]
each_agent = pytest.mark.parametrize(
    "stored",
    [pytest.param(it, marks=[pytest.mark.slow] * (it["agent"] == "mcts:2500")) for it in STORED],
    ids=lambda it: "-".join([it["game"], *map(str, it["options"].values()), it["agent"]]),
)


def acted(game, spec):
    """A digest of the agent's first 300 actions against itself, one `act` at a time."""
    agent, actions, seed = ludotheque.agent(spec, game, seed=5), [], 0
    while len(actions) < 300:
        state, seed = game.initial_state(seed), seed + 1
        while not state.is_over and len(actions) < 300:
            actions.append(agent.act(state))
            state.apply(actions[-1])
    return hashlib.sha256(str(actions).encode()).hexdigest()[:16]


def evaluated(game, spec):
    """What a short match against `heuristic` came to. Any other move would change its length."""
    report = ludotheque.evaluate(game, [spec, "heuristic"][: game.players], 12, seed=3)
    return {
        "moves": round(report.mean_moves * report.games),
        "distinct": report.distinct_games,
        "by_seat": [[seat.wins, seat.draws, seat.losses] for seat in report.agents[0].by_seat],
    }


@each_agent
def test_an_agent_acts_as_it_did(stored):
    game = ludotheque.game(stored["game"], **stored["options"])
    assert acted(game, stored["agent"]) == stored["act"]


@each_agent
def test_an_agent_plays_a_match_as_it_did(stored):
    game = ludotheque.game(stored["game"], **stored["options"])
    assert evaluated(game, stored["agent"]) == stored["evaluate"]
