"""What a release did, it must go on doing. These guard against change, and prove nothing else.

Never edit the stored files. A new environment version or file format gets new ones beside them.
"""

import hashlib
import inspect
import json
import pkgutil
import shutil
from pathlib import Path

import numpy as np
import pytest

import ludotheque
from ludotheque.games import GAMES
from ludotheque_training import load_config, train
from tests.support import typed_in

DATA = Path(__file__).parent / "data"
SECOND = DATA / "release_6c2e988"
RESOLVED = json.loads((SECOND / "resolved_configs.json").read_text("utf-8"))
PUBLIC = json.loads((SECOND / "public_names.json").read_text("utf-8"))
CHANGED_DEFAULTS = {
    # A seed of 0 made every call of a self-play loop repeat the same noise.
    "ludotheque:search": ["seed"],
    # None samples where there is hidden information, and is False elsewhere.
    **{f"ludotheque:{name}": ["sample"] for name in ("agent", "evaluate", "exam", "tournament")},
    # None is the game's own type, which is int8 in every game of that release.
    **{path: ["dtype"] for path in ("ludotheque:batch", "ludotheque_training:make_vec_env")},
}
PLAYTHROUGHS = json.loads((DATA / "playthroughs.json").read_text("utf-8"))


def playthrough(name, options):
    """A digest of all that players receive over many seeded games, and where the first one ends."""
    batch, digest = ludotheque.batch(name, 16, **options), hashlib.sha256()
    batch.reset(seed=2026)
    for _ in range(400):
        step = batch.step(batch.random_actions())
        for part in (*step[:3], step.rewards.round(5) + 0.0, step.terminated, step.truncated):
            digest.update(part.tobytes())
    for player in range(batch.game.players):
        digest.update(batch.state(0).observe(player).tobytes())
    return {"digest": digest.hexdigest()[:16], "position": batch.state(0).text()}


@pytest.mark.parametrize("stored", PLAYTHROUGHS, ids=lambda stored: stored["id"])
def test_an_environment_id_plays_as_it_did(stored):
    assert GAMES[stored["game"]].env_id() == stored["id"]
    assert playthrough(stored["game"], stored["options"]) == stored["result"]


def test_a_policy_of_format_1_plays_as_it_did():
    game = ludotheque.game("cat_and_mouse")
    agent, state = ludotheque.agent(DATA / "run_format_1", game), game.initial_state(0)
    expected = json.loads((DATA / "run_format_1_outputs.json").read_text("utf-8"))
    chances = agent.probabilities(state.observe(), state.action_mask())
    assert chances[np.flatnonzero(chances)] == pytest.approx(expected["probabilities"], abs=1e-5)
    assert agent.values(state.observe()) == pytest.approx(expected["value"], abs=1e-5)


def test_a_config_and_a_run_folder_of_format_1_resume(tmp_path):
    folder = shutil.copytree(DATA / "run_format_1", tmp_path / "run")
    config = load_config(folder, {"total_steps": 1024})
    assert (config.game, config.network.policy, config.seed) == ("cat_and_mouse", [4], 7)
    before = (folder / "metrics.csv").read_text().splitlines()
    assert train(config, folder, resume=True, progress=False).steps == 1024
    after = (folder / "metrics.csv").read_text().splitlines()
    assert (after[: len(before)], len(after)) == (before, len(before) + 2)


def test_the_public_names_stay():
    names = "Agent Batch Game GaveUpError IllegalActionError InputError State Step"
    functions = "agent batch env evaluate game tournament"
    assert {*names.split(), *functions.split()} <= set(ludotheque.__all__) <= set(dir(ludotheque))


def parameters_of(function):
    """Each parameter as its name, its kind and the text of its default, if that is plain data."""
    described = []
    for each in inspect.signature(function).parameters.values():
        is_plain = isinstance(each.default, int | float | str | tuple | None)
        default = repr(each.default) if is_plain else None if each.default is each.empty else "…"
        if each.name not in ("self", "cls"):
            described.append([each.name, each.kind.name, default])
    return described


def result_classes():
    """The classes that public functions return. Users reach them through those results alone."""
    game = ludotheque.game("cat_and_mouse")
    state, report = game.initial_state(0), ludotheque.evaluate(game, ["random"] * 2, 2, keep=1)
    results = {
        "Report": report,
        "AgentReport": report.agents[0],
        "Standings": ludotheque.tournament(game, ["random", "heuristic"], 2),
        "Review": ludotheque.analyse(report.records),
        "ExamReport": ludotheque.exam(game, "random", 4),
        "Analysis": ludotheque.agent("heuristic@8", game).analyse(state),
        "SearchResult": ludotheque.search([state], uniform_network, 2),
    }
    return {name: type(result) for name, result in results.items()}


def uniform_network(observations, masks):
    return np.zeros(masks.shape), np.zeros(len(masks))


def has_member(kind, name):
    return hasattr(kind, name) or any(name in inspect.get_annotations(it) for it in kind.__mro__)


def broken_calls(released, function):
    """The parameters of a `released` signature that `function` no longer takes in the same way."""
    now = parameters_of(function)
    by_name = {name: (place, kind, default) for place, (name, kind, default) in enumerate(now)}
    broken = []
    for place, (name, kind, default) in enumerate(released):
        if kind.startswith("VAR"):
            is_kept = any(each[1] == kind for each in now)
        else:
            new_place, new_kind, new_default = by_name.get(name, (None, None, None))
            is_kept = new_kind and (
                kind == "KEYWORD_ONLY" or (new_place, new_kind) == (place, kind)
            )
            is_kept = is_kept and default in (None, new_default)
        broken += [] if is_kept else [name]
    known = {each[0] for each in released}
    required = [name for name, kind, default in now if not (default or kind.startswith("VAR"))]
    return broken + [name for name in required if name not in known]


@pytest.mark.parametrize("path", PUBLIC["importable"])
def test_a_name_of_the_second_release_keeps_its_members_and_arguments(path):
    thing, released = pkgutil.resolve_name(path), PUBLIC["importable"][path]
    assert [name for name in released["members"] if not has_member(thing, name)] == []
    for name, parameters in released["calls"].items():
        broken = broken_calls(parameters, getattr(thing, name) if name else thing)
        assert broken == CHANGED_DEFAULTS.get(path, []), name


@pytest.mark.slow
def test_the_results_of_the_second_release_keep_their_members_and_arguments():
    for name, kind in result_classes().items():
        released = PUBLIC["results"][name]
        assert [each for each in released["members"] if not has_member(kind, each)] == [], name
        for method, parameters in released["calls"].items():
            assert broken_calls(parameters, getattr(kind, method)) == [], (name, method)


def released_connect_four():
    return typed_in((SECOND / "connect_four.txt").read_text("utf-8"))["ConnectFour"]


@pytest.mark.slow
def test_a_users_game_of_the_second_release_plays_searches_and_trains(tmp_path):
    game = ludotheque.game(released_connect_four())
    stored = json.loads((SECOND / "connect_four.json").read_text("utf-8"))
    assert playthrough("connect_four", {}) == stored
    three_in_a_row = game.parse("......./......./......./......./ooo..../xxx....")
    for spec in ("heuristic", "alphabeta:2", "heuristic@200"):
        assert ludotheque.agent(spec, game).act(three_in_a_row) == 3
    assert three_in_a_row.svg().startswith("<svg")
    brief = {"game": "connect_four", "total_steps": 512, "num_envs": 32, "evaluation.times": 1}
    brief |= {"evaluation.games": 4, "evaluation.final_games": 4, "ppo.batch_size": 256}
    config = load_config(SECOND / "connect_four.yaml", brief)
    assert train(config, tmp_path / "run", progress=False).steps == 512


def differences(released, now, key=""):
    """The keys of a `released` config whose values differ `now`. New keys do not count."""
    if isinstance(released, dict):
        for name, value in released.items():
            inner = now[name] if isinstance(now, dict) else getattr(now, name)
            yield from differences(value, inner, f"{key}.{name}")
    elif isinstance(released, list) and len(released) == len(now):
        for index, pair in enumerate(zip(released, now, strict=True)):
            yield from differences(*pair, f"{key}.{index}")
    elif released != now:
        yield key, released, now


def with_effect(config):
    """A stored `config` without the keys that its teacher ignores."""
    if "alphazero" not in config:
        return config
    ignored = {"gumbel": ("depth", "breadth", "margin", "endings"), "alphabeta": ("prior_weight",)}
    own = config["alphazero"]
    kept = {key: own[key] for key in own if key not in ignored[own["teacher"]]}
    return config | {"alphazero": kept}


# A key of no effect may be reported, but the config must load.
may_warn = pytest.mark.filterwarnings("ignore::UserWarning")


@may_warn
@pytest.mark.parametrize("name", RESOLVED)
def test_a_config_of_the_second_release_means_what_it_did(name, tmp_path):
    """Both as it was typed, and with every key spelt out, as its run folder has it."""
    (tmp_path / "config.yaml").write_text(json.dumps(RESOLVED[name]), "utf-8")
    released = with_effect(RESOLVED[name])
    assert list(differences(released, load_config(tmp_path))) == []
    typed = SECOND / "configs" / f"{name}.yaml"
    changed = [key for key, _, _ in differences(released, load_config(typed))]
    # A config that states no format takes today's default opponents and numbers of games.
    follows_defaults = "format:" not in typed.read_text("utf-8")
    exempt = (".format", ".evaluation.") if follows_defaults else ()
    assert [key for key in changed if not key.startswith(exempt)] == []


@pytest.mark.parametrize("name", PUBLIC["shipped_configs"])
def test_a_shipped_config_keeps_its_name_and_its_game(name):
    assert load_config(name).game == RESOLVED[name]["game"]


@may_warn
@pytest.mark.slow
@pytest.mark.parametrize("teacher", ["gumbel", "alphabeta"])
def test_an_alphazero_config_with_every_key_trains(teacher, tmp_path):
    config = load_config(SECOND / "configs" / f"every_key_{teacher}.yaml")
    assert train(config, tmp_path / "run", progress=False).steps == 256


def test_the_codes_that_a_users_oracle_answers_with_stay():
    codes = pkgutil.resolve_name("ludotheque.solving.answers")
    assert (codes.UNKNOWN, codes.DRAW, codes.UNMEASURED, codes.WON) == (0, 1, 2, 10_000)
