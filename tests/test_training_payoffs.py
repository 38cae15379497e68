"""Training in games whose result is an amount, and not only a win or a loss."""

import json
import zipfile

import numpy as np
import pytest

import ludotheque
from ludotheque.authoring import Bytes, Fields, Game, Rules, award, end_without_winner, options, win
from ludotheque.networks.policy import Policy
from ludotheque_training import train
from ludotheque_training.ppo.league import League
from ludotheque_training.ppo.learner import PPOLearner
from ludotheque_training.run.config import config_from
from tests.small_runs import metrics, small

pytestmark = pytest.mark.slow


class Bill(Fields):
    unit: int


def begin(bill: Bill) -> None:
    bill.legal[0] = 0b111


def pay(bill: Bill, action: int) -> None:
    award(bill, 0, -(2 + 2 * action) * bill.unit)
    award(bill, 1, -(2 + 2 * action) * bill.unit)
    if bill.player == 0:
        bill.player = 1
    elif action == 2:
        win(bill, 1)
    else:
        end_without_winner(bill)


def observe(bill: Bill, player: int, out: Bytes) -> None:
    out[0], out[1] = player == 0, player == 1


class Fines(Game[Bill]):
    """Each player in turn has both fined 2, 4 or 6 units. The second can win only by taking 6."""

    name, opening_moves = "fines", 0
    own_options = {"unit": options.integer(1, 1, 1000, "the size of the fines")}
    rules = Rules(Bill, begin, pay, observe)

    def configure(self):
        self.players, self.num_actions, self.observation_size = 2, 3, 2

    def write_options(self, state):
        state.unit = self.options["unit"]

    def read_position(self, state, text):
        state.player = int(text)

    def write_position(self, state):
        return str(state.player)


def lightest(observations, masks):
    return np.zeros(len(masks), int)


def middling(observations, masks):
    return np.ones(len(masks), int)


def fines(**changes):
    keys = {"game": f"{__name__}:Fines", "evaluation.against": f"{__name__}:lightest"}
    return small(**keys | changes)


def always(action):
    actor = [(np.zeros((3, 2), np.float32), np.eye(3, dtype=np.float32)[action])]
    critic = [(np.zeros((1, 2), np.float32), np.zeros(1, np.float32))]
    return Policy("fines", {}, 0, "relu", actor, critic)


def test_ppo_maximises_the_return_and_reports_it(tmp_path):
    unit = 1000
    config = fines(**{"options.unit": unit, "ppo.learning_rate": 0.01, "total_steps": 10_240})
    summary = train(config, tmp_path, progress=False)
    stored = json.loads((tmp_path / "summary.json").read_text())
    (result,) = stored["results"].values()
    assert (stored["has_payoffs"], result["mean_return"]) == (True, -4 * unit)
    assert float(metrics(tmp_path)[-1][f"return/{__name__}:lightest"]) == -4 * unit
    assert str(summary).index("mean return") < str(summary).index("wins")


@pytest.fixture
def playing(monkeypatch):
    """Makes the policy of each update of 512 steps take the action of that place."""

    def script(*actions):
        def policy(self):
            return always(actions[self._model.num_timesteps // 512 - 1])

        monkeypatch.setattr(PPOLearner, "policy", policy)
        return fines(total_steps=512 * len(actions), **{"evaluation.times": 4})

    return script


def test_the_policy_with_the_highest_return_is_kept_though_another_wins_more(playing, tmp_path):
    summary = train(playing(2, 0, 1, 2), tmp_path, progress=False)
    assert summary.best_steps == 1024
    assert ludotheque.agent(tmp_path, Fines()).act(Fines().initial_state()) == 0


def test_a_checkpoint_that_holds_a_score_is_resumed_by_its_return(playing, tmp_path):
    train(playing(1), tmp_path, progress=False)
    with zipfile.ZipFile(tmp_path / "checkpoint.zip") as zipped:
        entries = {name: zipped.read(name) for name in zipped.namelist()}
    entries["ludotheque.json"] = json.dumps(
        json.loads(entries["ludotheque.json"]) | {"best_score": 0.5}
    )
    with zipfile.ZipFile(tmp_path / "checkpoint.zip", "w") as zipped:
        for name, data in entries.items():
            zipped.writestr(name, data)
    assert train(playing(1, 0), tmp_path, resume=True, progress=False).best_steps == 1024


def test_the_league_prefers_the_opponent_against_whom_the_return_is_lower():
    """No game has a winner, so wins and losses could not tell the two apart."""
    league = League(fines(opponents=[f"{__name__}:lightest", f"{__name__}:middling"]))
    league.reset(0)
    for _ in range(200):
        league.restart(np.flatnonzero(league.step(np.zeros(league.count, int)).terminated))
    easy, hard = league.opponent_chances()
    assert hard > 2 * easy


def kuhn_policy(logit_of_betting):
    actor = [(np.zeros((2, 11), np.float32), np.float32([0, logit_of_betting]))]
    critic = [(np.zeros((1, 11), np.float32), np.zeros(1, np.float32))]
    return Policy("kuhn_poker", {}, 0, "relu", actor, critic)


@pytest.mark.parametrize(
    ("sample", "expected"), [(True, [11 / 24, 1 / 3, 1]), (False, [1, 1 / 3, 1])]
)
def test_a_run_tracks_exploitability_and_keeps_by_it(tmp_path, monkeypatch, sample, expected):
    """The policies bet half the time, always and never. Unless it samples, the first never bets."""
    policies = [kuhn_policy(logit) for logit in (0, 50, -50)]
    monkeypatch.setattr(
        PPOLearner, "policy", lambda self: policies[self._model.num_timesteps // 512 - 1]
    )
    evaluation = {"keep": "least exploitable", "sample": sample, "times": 3, "games": 10}
    config = small(game="examples.kuhn_poker:KuhnPoker", total_steps=1536, evaluation=evaluation)
    summary = train(config, tmp_path, progress=False)
    assert [float(row["exploitability"]) for row in metrics(tmp_path)] == pytest.approx(expected)
    assert (summary.best_steps, summary.exploitability) == (1024, pytest.approx(1 / 3))
    assert "exploitability: 0.3333" in str(summary)


def test_self_play_with_hidden_information_is_judged_and_kept_by_its_mixed_strategy(
    tmp_path, monkeypatch
):
    """The policies always bet, never bet, and bet half the time."""
    game = ludotheque.game("examples.kuhn_poker:KuhnPoker")
    policies, heard = [kuhn_policy(logit) for logit in (50, -50, 0)], []
    monkeypatch.setattr(
        PPOLearner, "policy", lambda self: policies[self._model.num_timesteps // 512 - 1]
    )
    config = config_from({"total_steps": 1536, "num_envs": 32, "evaluation": {"times": 3}}, game)
    summary = train(config, tmp_path, progress=False, callback=lambda it: heard.append(it.policy()))
    exact = [ludotheque.exploit(game, agent, "exact").exploitability for agent in heard]
    assert exact == pytest.approx([1 / 3, 1, 11 / 24])
    assert [float(row["exploitability"]) for row in metrics(tmp_path)] == pytest.approx(exact)
    assert (summary.best_steps, summary.sample) == (512, True)


def test_a_run_tracks_exploitability_by_a_learnt_attack_on_request(tmp_path, monkeypatch):
    """A policy that never bets loses its ante to any bet, which an attacker learns at once."""
    policy, real_policy = kuhn_policy(-50), PPOLearner.policy
    monkeypatch.setattr(PPOLearner, "policy", lambda it: policy if it.folder else real_policy(it))
    evaluation = {"attack_minutes": 0.002, "times": 1, "games": 10, "final_games": 10}
    config = small(game="examples.kuhn_poker:KuhnPoker", total_steps=512, evaluation=evaluation)
    summary = train(config, tmp_path, progress=False)
    assert 0.5 < float(metrics(tmp_path)[-1]["exploitability"]) <= 1  # `random` would gain 0.5
    assert 0.5 < summary.exploitability <= 1
    assert "by a learnt attack" in str(summary)
