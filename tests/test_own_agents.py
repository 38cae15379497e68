"""Users' subclasses of `Agent`, in every place that takes an agent."""

import copy
import pickle
import random
import re

import gymnasium
import numpy as np
import pytest

import ludotheque
from ludotheque import IllegalActionError, InputError
from ludotheque.agents.simple import NoisyAgent
from ludotheque.arena.seated import SeatedGames
from tests.support import first_legal

DAMES = ludotheque.game("dames", rules="american")
RACE = ludotheque.game("mouse_race", players=2)


class First(ludotheque.Agent):
    def act(self, state):
        return state.legal_actions()[0]


class FirstOfBatch(ludotheque.Agent):
    def act_batch(self, states):
        self.most = max(len(states), getattr(self, "most", 0))
        return np.array([state.action_mask() for state in states]).argmax(axis=1)


class FirstAsText(ludotheque.Agent):
    def act(self, state):
        return state.legal_moves()[0]


class FirstByChoose(ludotheque.Agent):
    """As the first release had it."""

    def choose(self, states, rows, streams, actions):
        for row in rows:
            state = ludotheque.State(self.game, states[row : row + 1])
            actions[row] = state.legal_actions()[0]


class Vandal(ludotheque.Agent):
    def act(self, state):
        action = state.legal_actions()[0]
        while not state.is_over:
            state.apply(state.legal_actions()[-1])
        return action


class Scripted(ludotheque.Agent):
    def act(self, state):
        replies = {"9-13": "21-17", "11-15": "22-18", "11-15 22-18 15x22": "25x18"}
        return replies[" ".join(self.moves_so_far(state))]


class Historian(ludotheque.Agent):
    """Checks that the past that it is told leads to the present."""

    longest = 0

    def act(self, state):
        replayed, moves = self.starting_state(state), self.moves_so_far(state)
        for move in moves:
            replayed.play(move)
        if not state.mid_move:  # a noisy twin may have begun the move
            assert replayed.text() == state.text()
        self.longest = max(self.longest, len(moves))
        return state.legal_moves()[-1]


def outcome(report):
    return report.mean_moves, report.distinct_games, report.agents[0].by_seat


@pytest.mark.parametrize("kind", [First, FirstOfBatch, FirstAsText, FirstByChoose, Vandal])
@pytest.mark.parametrize("game", [DAMES, RACE], ids=["dames", "race"])
def test_every_form_of_agent_plays_the_same_games(game, kind):
    expected = ludotheque.evaluate(game, [first_legal, "baseline"], 6)
    report = ludotheque.evaluate(game, [kind(game), "baseline"], 6)
    assert outcome(report) == outcome(expected)
    assert report.agents[0].name == kind.__name__


def test_a_batched_agent_gets_all_its_games_at_once_and_also_acts():
    agent, state = FirstOfBatch(DAMES), DAMES.initial_state(0)
    ludotheque.evaluate(DAMES, [agent], 10)
    assert (agent.most, agent.act(state)) == (10, state.legal_actions()[0])


def test_an_agent_is_named_by_its_class_or_its_maker(command):
    assert FirstByChoose(DAMES, "mine").name == "mine"
    standings = ludotheque.tournament(DAMES, [First, FirstAsText(DAMES), "random"], 2)
    assert {each.name for each in standings.agents} == {"First", "FirstAsText", "random"}
    status, out, _ = command("evaluate", "dames", f"{__name__}:First", "random", "--games", 2)
    assert (status, f"{__name__}:First" in out) == (0, True)


@pytest.mark.parametrize(
    "game",
    [DAMES, ludotheque.game("chinese_checkers", pegs=3, max_turns=10, first_player="random")],
    ids=["dames", "star"],
)
def test_a_move_in_text_is_asked_for_once_and_played_whole(game):
    class Teller(ludotheque.Agent):
        told, lots = [], random.Random(0)

        def act(self, state):
            self.told.append(self.lots.choice(state.legal_moves()))
            return self.told[-1]

    records = ludotheque.evaluate(game, [Teller], 10, keep=10, opening_moves=0).records
    assert sorted(Teller.told) == sorted(move for record in records for move in record.moves)


@pytest.mark.parametrize(
    "settings", [{}, {"opening_moves": 20}, {"openings": ["W:W30,31,32:B3,4,K9"]}]
)
def test_the_moves_so_far_lead_to_the_position(settings):
    agent = Historian(DAMES)
    report = ludotheque.evaluate(DAMES, [agent, "random"], 2, keep=2, max_moves=36, **settings)
    assert 0 < max(len(each.moves) for each in report.records) - agent.longest <= 2


def test_a_position_alone_has_no_past():
    agent, state = Historian(DAMES), DAMES.parse("W:W30:B3")
    assert (agent.act(state), agent.longest) == (state.legal_moves()[-1], 0)


@pytest.mark.parametrize("skips_forced", [False, True])
@pytest.mark.slow
def test_the_past_is_right_for_a_noisy_training_opponent(skips_forced):
    game = ludotheque.game("dames", rules="american", draw_after=6)
    agent = Historian(game)
    games, lengths = SeatedGames(game, 2, [NoisyAgent(agent, 0.3)]), []
    games.skips_forced = skips_forced
    games.reset(0)
    for _ in range(45):
        result = games.step(games.observe()[1].argmax(axis=1))
        ended = np.flatnonzero(result.terminated | result.truncated)
        lengths += [agent.longest] * len(ended)
        games.restart(ended)
    assert lengths
    assert agent.longest > 20


def test_an_environment_with_a_users_opponent_plays_and_copies():
    env = gymnasium.make("ludotheque/Dames-v0", opponent=Historian, seat=1).unwrapped
    env.reset(seed=0)
    for _ in range(4):
        env.step(env.action_masks().argmax())
    twins = [env, copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    for twin in twins:
        twin.step(twin.action_masks().argmax())
    assert len({twin.game_state.text() for twin in twins}) == 1


def best_by_one_playout(state):
    """It would foresee every card and roll of a true state."""

    def result(action):
        future = state.clone()
        future.apply(action)
        while not future.is_over:
            future.apply(future.legal_actions()[0])
        return future.returns()[state.current_player]

    legal = state.legal_actions()
    return legal[0] if len(legal) == 1 else max(legal, key=result)


class Peeker(ludotheque.Agent):
    def act(self, state):
        return best_by_one_playout(state)


class PeekerByChoose(ludotheque.Agent):
    def choose(self, states, rows, streams, actions):
        for row in rows:
            actions[row] = best_by_one_playout(ludotheque.State(self.game, states[row : row + 1]))


@pytest.mark.slow
def test_an_agent_cannot_cheat_by_accident():
    cheats = 0
    for seed in range(200):
        state, seat = RACE.initial_state(seed), seed % 2
        while not state.is_over:
            is_mine = state.current_player == seat
            state.apply(best_by_one_playout(state) if is_mine else state.legal_actions()[0])
        cheats += state.winner == seat
    for kind in (Peeker, PeekerByChoose):
        honest = ludotheque.evaluate(RACE, [kind, first_legal], 200).agents[0]
        assert honest.interval[1] < cheats / 200 - 0.1


def test_a_handed_state_keeps_what_its_player_knows_and_no_more():
    class Spy(ludotheque.Agent):
        seen = []

        def act(self, state):
            self.seen.append((state.clone(), self.starting_state(state), self.moves_so_far(state)))
            return state.legal_actions()[0]

    (record,) = ludotheque.evaluate(RACE, [Spy], 1, keep=1).records
    true = [state for state, _ in record.positions()]
    for handed, start, moves in Spy.seen:
        real = true[len(moves)]
        assert tuple(moves) == record.moves[: len(moves)]
        assert np.array_equal(handed.observe(), real.observe())
        assert handed.text() != real.text()
        assert start.text() != true[0].text()
    assert len(Spy.seen) == len(record.moves)


START = re.escape(DAMES.initial_state(0).text())


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (0, "action 0 is illegal here"),
        (10**12, "action 1000000000000 is outside the space"),
        (10**30, "is outside the space"),
        (-1, "action -1 is outside the space"),
        (None, "action None is outside"),
        (True, "action True is outside"),
        (float("nan"), "action nan is outside"),
        ("11-18", "move '11-18' is illegal here"),
    ],
)
def test_a_bad_answer_names_the_agent_and_the_position(answer, cause):
    class Bad(ludotheque.Agent):
        def act(self, state):
            return answer

    with pytest.raises(InputError, match=f"^agent Bad: .*{cause}.*{START}"):
        ludotheque.evaluate(DAMES, [Bad, "random"], 4, opening_moves=0)


@pytest.mark.parametrize("action", [0, 10**12, -5, None])
def test_an_illegal_choice_is_an_error_wherever_it_is_made(action):
    class Bad(ludotheque.Agent):
        def choose(self, states, rows, streams, actions):
            if action is not None:
                actions[rows] = action

    for use in (
        lambda: ludotheque.evaluate(DAMES, [Bad(DAMES, "bad"), "random"], 4, opening_moves=0),
        lambda: ludotheque.tournament(DAMES, [Bad(DAMES, "bad"), "random"], opening_moves=0),
        lambda: SeatedGames(DAMES, 3, [Bad(DAMES, "bad")], seat=1).reset(0),
    ):
        with pytest.raises(IllegalActionError, match=f"^agent bad: action .*{START}"):
            use()


@pytest.mark.parametrize("answers", [None, 3, "11-15", [], np.int64(3), np.array(3), [1] * 9])
def test_a_batch_needs_an_answer_for_each_state(answers):
    class Bad(ludotheque.Agent):
        def act_batch(self, states):
            return answers

    with pytest.raises(InputError, match="agent Bad: act_batch must give an answer for each of"):
        ludotheque.evaluate(DAMES, [Bad], 5)


def test_a_fault_in_an_agent_keeps_its_type_and_says_where():
    class Broken(ludotheque.Agent):
        def act(self, state):
            state.apply(state.legal_actions()[0])
            return 1 / 0

    with pytest.raises(ZeroDivisionError) as caught:
        ludotheque.evaluate(DAMES, [Broken], 2, opening_moves=0)
    (note,) = caught.value.__notes__
    assert re.search(f"agent Broken .*{START}", note)


def test_a_subclass_must_say_how_it_plays():
    class Idle(ludotheque.Agent):
        def play(self, state): ...

    with pytest.raises(InputError, match=r"Idle must define act\(state\)"):
        ludotheque.evaluate(DAMES, [Idle])
    with pytest.raises(InputError, match="unknown game"):
        First("damse")


def test_an_agent_may_keep_anything_as_its_policy():
    agent = First(DAMES)
    agent.policy = {"my": "table"}
    assert ludotheque.evaluate(DAMES, [agent], 2).agents[0].policy_sha256 is None


def test_a_copy_of_a_state_keeps_its_past_and_its_pickle_does_not():
    class Copier(ludotheque.Agent):
        longest = 0

        def act(self, state):
            moves, tried = self.moves_so_far(state), state.clone()
            tried.apply(tried.legal_actions()[0])
            copies = tried, copy.deepcopy(state), state.resample_hidden(state.current_player, 1)
            assert [self.moves_so_far(each) for each in copies] == [moves] * 3
            assert self.moves_so_far(pickle.loads(pickle.dumps(state))) == []
            self.longest = max(self.longest, len(moves))
            return state.legal_actions()[0]

    agent = Copier(ludotheque.game("mouse_race", players=2))
    ludotheque.evaluate(agent.game, [agent, "random"], 2)
    assert agent.longest > 5


def test_each_seat_of_each_game_has_a_memory_that_starts_empty():
    class Diarist(ludotheque.Agent):
        first_turns = 0

        def act(self, state):
            memory, played = self.game_memory(state), len(self.moves_so_far(state))
            assert memory.get("next turn", played % 2) == played
            self.first_turns += not memory
            memory["next turn"] = played + 2
            return state.legal_actions()[0]

    agent = Diarist(ludotheque.game("cat_and_mouse"))
    ludotheque.evaluate(agent.game, [agent, agent], 6, opening_moves=0)
    assert agent.first_turns == 6 * 2
    games = SeatedGames(agent.game, 1, [agent], seat=1)
    for _ in range(3):  # the same row, started afresh
        games.reset(seed=0)
    assert agent.first_turns == 6 * 2 + 3


def test_an_agent_that_cannot_be_hashed_is_judged_exactly():
    class Comparable(ludotheque.Agent):
        __hash__ = None  # as in any dataclass

        def act(self, state):
            return state.legal_actions()[0]

    report = ludotheque.evaluate("cat_and_mouse", [Comparable, "random"], 4, exact=True)
    assert report.agents[0].blunders.decisions > 0
