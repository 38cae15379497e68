"""A tournament that is kept in a folder: resuming, late entries and the leaderboard."""

import json
import shutil

import pytest

import ludotheque
from examples.kuhn_poker import KuhnPoker
from ludotheque import InputError
from ludotheque.evaluation import tournaments
from tests.support import ROOT, first_legal
from tests.test_returns import always_bet, always_pass, equilibrium

GAME = "cat_and_mouse"
# Its play depends on all that it has played before.
ENTRY = """
import random
import ludotheque
from helper import SEED

class Bot(ludotheque.Agent):
    rng = random.Random(SEED + {})

    def act(self, state):
        return self.rng.choice(state.legal_actions())
"""


@pytest.fixture
def played(tmp_path, monkeypatch):
    """Writes three entries, and lists the pairings that are really played."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "helper.py").write_text("SEED = 0")
    for number, name in enumerate(["ann", "bob", "cat"]):
        (tmp_path / f"{name}.py").write_text(ENTRY.format(number))
    pairings, play_match = [], tournaments.play_match

    def noting(match, *arguments):
        pairings.append(" ".join(match.names))
        return play_match(match, *arguments)

    monkeypatch.setattr(tournaments, "play_match", noting)
    return pairings


def league(agents, out="league", games=4, **settings):
    return ludotheque.tournament(GAME, agents, games, out=out, keep=2, **settings)


@pytest.mark.slow
def test_only_new_and_changed_entries_play_and_the_result_is_that_of_one_run(played, tmp_path):
    agents = ["bob.py", "random", "cat.py", "ann.py"]
    league(agents[:3])
    del played[:]
    late = league(agents)
    assert played == ["ann bob", "ann cat", "ann random"]
    whole = league(agents, "whole")
    assert (late, late.records) == (whole, whole.records)
    pages = [(tmp_path / each / "index.html").read_bytes() for each in ("league", "whole")]
    assert pages[0] == pages[1]

    del played[:]
    (tmp_path / "cat.py").write_text(ENTRY.format(7))
    league(agents)
    assert played == ["ann cat", "bob cat", "cat random"]
    del played[:]
    (tmp_path / "helper.py").write_text("SEED = 10")
    league([*agents[:2], "heuristic"])
    league(["random", "heuristic"])
    assert played == ["bob heuristic", "bob random", "heuristic random"]


def test_another_agent_of_the_same_file_plays_again(played, tmp_path):
    (tmp_path / "ann.py").write_text(ENTRY.format(0) + "class Other(Bot): rng = random.Random(5)")
    for spec in ("ann.py:Bot", "ann.py:Bot", "ann.py:Other"):
        league([spec, "random"])
    assert played == ["ann random"] * 2


def test_an_interrupted_league_goes_on_where_it_stopped(played):
    def stopping(play, fixtures):
        yield play(fixtures[0])
        raise KeyboardInterrupt

    agents = ["ann.py", "bob.py", "random"]
    with pytest.raises(KeyboardInterrupt) as caught:
        league(agents, spread=stopping)
    assert (caught.value.report.partial, caught.value.report.games) == (True, 4)
    resumed = league(agents)
    assert played == ["ann bob", "ann random", "bob random"]
    assert resumed == league(agents, "whole")


@pytest.mark.parametrize(
    "change", [{"games": 6}, {"seed": 1}, {"opening_moves": 2}, {"move_time": 1}, {"sample": True}]
)
def test_other_settings_are_refused(played, change):
    league(["random", "heuristic"])
    with pytest.raises(InputError, match=f"other settings: {next(iter(change))} was"):
        league(["random", "heuristic"], **change)


def test_a_folder_that_is_no_league_or_is_damaged_is_refused(played, tmp_path):
    with pytest.raises(InputError, match="neither a league's folder nor empty"):
        league(["random", "heuristic"], ".")
    league(["random", "heuristic"])
    (pairing,) = tmp_path.glob("league/pairings/*")
    whole = pairing.read_text()
    for text, message in [
        (whole[:100], "is damaged.*delete it"),
        (json.dumps(json.loads(whole) | {"results": {}}), "is damaged"),
        (json.dumps(json.loads(whole) | {"format": 2}), "has format 2"),
    ]:
        pairing.write_text(text)
        with pytest.raises(InputError, match=message):
            league(["random", "heuristic"])


def test_a_stored_league_opens_and_plays_nothing_again(played, tmp_path):
    shutil.copytree(ROOT / "tests" / "data" / "league_format_1", "league")
    stored = league(["random", "heuristic", "alphabeta:1"])
    assert not played
    assert stored == league(["random", "heuristic", "alphabeta:1"], "new")


def test_names_stay_text_on_the_leaderboard(played, tmp_path):
    agent = ludotheque.agent(first_legal, GAME)
    agent.name = "../<img src=x onerror=alert(1)>"
    league([agent, "random"])
    page = (tmp_path / "league" / "index.html").read_text("utf-8")
    assert ("&lt;img src=x" in page, "<img src=x" in page) == (True, False)
    assert len(list(tmp_path.glob("league/pairings/*.json"))) == 1


def test_whoever_clearly_beats_every_other_comes_first():
    """Always betting takes a chip a hand from one who folds, and the equilibrium far less."""

    def also_passes(observations, masks):
        return always_pass(observations, masks)

    agents = [always_bet, equilibrium(), always_pass, also_passes]
    standings = ludotheque.tournament(KuhnPoker(), agents, 4000)
    nash, bettor, *_ = standings.agents
    assert (nash.name, bettor.name) == ("nash", "always_bet")
    assert nash.mean_return < bettor.mean_return
    assert "ranked by matches clearly won" in str(standings)


def test_reports_and_standings_give_pandas_their_numbers():
    pytest.importorskip("pandas")
    standings = ludotheque.tournament(GAME, ["random", "heuristic"], 4)
    first, row = standings.agents[0], standings.to_pandas().iloc[0]
    assert (row["name"], row["rating"], row["low"]) == (first.name, first.rating, first.interval[0])
    assert (row[f"vs {standings.agents[1].name}"], row["time_faults"]) == (first.scores[1], 0)
    report = ludotheque.evaluate(GAME, ["random", "heuristic"], 4)
    assert report.to_pandas()["score"].tolist() == [each.score for each in report.agents]
