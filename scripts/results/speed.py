"""Speed and memory."""

import json
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

import ludotheque
from ludotheque.bench import suite
from ludotheque.core import flow, rules
from ludotheque.games import GAMES
from ludotheque.jit.compiler import ByteTable, Ints, Observations, States, unsigned_range
from ludotheque.jit.fields import PLAYING
from scripts.results import DOCS, markdown

TOOL_GROUPS = ("hosted", "cfr", "clock", "league")
PARTS = ["random choice", "rules", "resets", "observation", "mask"]
_GAMES, _STEPS, _WARM_UP = 1024, 3000, 500
FIRST_COMMANDS = (
    "evaluate dames master@200 heuristic --games 2",
    "evaluate mouse_race master heuristic --games 2",
    "check connect_four:ConnectFour",
    "train quickstart_alphazero --set total_steps=1 evaluation.games=2 evaluation.final_games=2",
)


def _play(states: States, actions: Ints) -> None:
    for row in unsigned_range(0, len(states)):
        flow.play(states[row], actions[row])


def _restart(states: States, template: States) -> None:
    for row in unsigned_range(0, len(states)):
        if states[row].status != PLAYING:
            flow.start(states[row], template[0])


def _observe(states: States, observations: Observations) -> None:
    for row in unsigned_range(0, len(states)):
        rules.observe(states[row], states[row].player, observations[row])


def _mask(states: States, masks: ByteTable) -> None:
    for row in unsigned_range(0, len(states)):
        flow.write_mask(states[row], states[row].player, masks[row])


def nanoseconds_by_part(name: str, **options: Any) -> list[float]:
    """The time of a batch's step, with each part of it in a kernel of its own."""
    batch = ludotheque.batch(name, _GAMES, **options)
    step, game = batch.reset(seed=0), batch.game
    outputs = (_restart, game.template), (_observe, step.observation), (_mask, step.action_mask)
    laps = []
    for _ in range(_STEPS):
        marks = [time.perf_counter_ns()]
        actions = batch.random_actions()
        marks.append(time.perf_counter_ns())
        for kernel, argument in ((_play, actions), *outputs):
            game.kernels[kernel](batch._states, argument)
            marks.append(time.perf_counter_ns())
        laps.append(np.diff(marks))
    medians: list[float] = (np.median(laps[_WARM_UP:], axis=0) / _GAMES).tolist()
    return medians


def megabytes(field: str = "VmRSS") -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def _bench(groups: Sequence[str], *flags: str | Path) -> list[suite.Row]:
    command = [sys.executable, "-m", "ludotheque", "bench", *groups, "--json", *flags]
    rows: list[suite.Row] = json.loads(subprocess.check_output(command))["results"]
    return rows


def bench() -> str:
    chart = DOCS / "images" / "bench.png"
    chart.unlink()  # the command overwrites nothing
    groups = [group for group in suite.GROUPS if group not in (*TOOL_GROUPS, "limit")]
    rows = _bench(groups, "--rounds", "11", "--chart", chart)
    return markdown(suite.HEADER, map(suite.cells, rows))


def tools() -> str:
    rows = _bench(TOOL_GROUPS, "--rounds", "3", "--no-memory")
    columns = suite.HEADER.index("ratio") + 1
    return markdown(suite.HEADER[:columns], [suite.cells(row)[:columns] for row in rows])


def profile() -> str:
    """The nanoseconds of each part of a step, for each game of a batch of 1,024."""
    games = {"dames, american": nanoseconds_by_part("dames", rules="american")}
    games |= {name: nanoseconds_by_part(name) for name in GAMES}
    return markdown(["game", *PARTS], [[name, *map(round, games[name])] for name in sorted(games)])


def start() -> str:
    """How long a new process takes to import the package, make a batch and step it once."""
    script = (
        "import sys, ludotheque; batch = ludotheque.batch(sys.argv[1]);"
        "batch.reset(seed=0); batch.step(batch.random_actions())"
    )

    def first_step(name: str, cache: str) -> str:
        command, environment = [sys.executable, "-c", script, name], {"NUMBA_CACHE_DIR": cache}
        return (
            f"{seconds(lambda: subprocess.check_call(command, env=os.environ | environment)):.1f} s"
        )

    with tempfile.TemporaryDirectory() as cache:
        rows = [[name, first_step(name, cache), first_step(name, cache)] for name in GAMES]
    return markdown(["game", "cold cache", "warm cache"], rows)


def cpu_seconds(command: str, cache: str) -> float:
    """Of a `command` of ours and its child processes, in a new folder that has the examples."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(DOCS.parent / "examples" / "connect_four.py", folder)
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        arguments = [sys.executable, "-m", "ludotheque", *command.split()]
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        subprocess.run(arguments, cwd=folder, env=environment, check=True, capture_output=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def waits() -> str:
    rows = []
    for command in FIRST_COMMANDS:
        with tempfile.TemporaryDirectory() as cache:
            rows.append(
                [f"`{command}`", *(f"{cpu_seconds(command, cache):.1f} s" for _ in range(2))]
            )
    return markdown(["`ludotheque …`", "empty cache", "warm cache"], rows)


def _solve(name: str, options: dict[str, Any], kind: str) -> list[str]:
    game, rng = ludotheque.game(name, **options), np.random.default_rng(0)
    states = [game.initial_state(seed) for seed in range(1000 if "pegs" in options else 1)]
    if kind == "scattered":
        states = [game.parse("".join(rng.permutation(list(state.text())))) for state in states]
    if kind == "after a random jump":
        states = [game.initial_state(seed) for seed in range(1000)]
        for state in states:
            state.apply(rng.choice(state.legal_actions()))
    agent = ludotheque.agent("perfect", game)
    taken = seconds(lambda: [agent.act(state) for state in states if not state.is_over])
    return [f"{taken:.2f} s", f"{megabytes('VmHWM'):.0f} MB"]


def solvers() -> str:
    """How long `perfect` takes to answer some positions, in a new process with a warm cache."""
    cases: dict[str, tuple[str, dict[str, Any], str]] = {
        "Cat and Mouse, the whole game": ("cat_and_mouse", {}, "")
    }
    for goal in ("any", "centre"):
        for what, pegs, kind in [
            ("the standard start", {}, ""),
            ("1,000 solvable positions of 16 pegs", {"pegs": 16}, ""),
            (
                "1,000 of 16 pegs, one random jump from solvable",
                {"pegs": 17},
                "after a random jump",
            ),
            ("1,000 of 16 pegs scattered at random", {"pegs": 16}, "scattered"),
        ]:
            cases[f"Solitaire, `goal={goal}`, {what}"] = "solitaire", {"goal": goal, **pegs}, kind
    for name in ("cat_and_mouse", "solitaire"):  # fills the compile cache
        in_new_process(_solve, name, {}, "")
    rows = [[what, *in_new_process(_solve, *case)] for what, case in cases.items()]
    return markdown(["question", "time", "peak memory of the process"], rows)


def _run_batch(name: str, games: int) -> tuple[float, float]:
    def steps(batch: ludotheque.Batch, count: int) -> None:
        for _ in range(count):
            batch.step(batch.random_actions())

    small = ludotheque.batch(name, 1)
    small.reset(seed=0)
    steps(small, 1)
    before = megabytes()
    batch = ludotheque.batch(name, games, reuse_buffers=True)
    batch.reset(seed=0)
    steps(batch, 650)
    count = 1_024_000 // games
    taken = np.median([seconds(lambda: steps(batch, count)) for _ in range(9)])
    return float(taken) / (count * games) * 1e9, megabytes() - before


def scaling() -> str:
    """As a batch grows, the time of a step for each game, and the memory that the batch adds."""
    sizes = (1024, 10_240, 102_400)
    rows = [
        [
            name,
            *("{:.0f} ns, {:.1f} MB".format(*in_new_process(_run_batch, name, n)) for n in sizes),
        ]
        for name in GAMES
    ]
    return markdown(["game", *(f"{size:,} games" for size in sizes)], rows)


def _soak(name: str) -> list[str]:
    batch = ludotheque.batch(name, 1000, illegal_action="raise")
    batch.reset(seed=0)
    ended, memory = 0, {}
    for count in range(1, 100_001):
        step = batch.step(batch.random_actions())
        if not step.action_mask.any(axis=1).all():
            raise SystemExit(f"{name} gave an empty mask at step {count}")
        ended += int(step.terminated.sum() + step.truncated.sum())
        if count in (1000, 10_000, 100_000):
            memory[count] = megabytes()
    return [name, f"{ended:,}", *(f"{value:.1f} MB" for value in memory.values())]


def soak() -> str:
    """The memory of a process that makes 100 million random steps. It should not grow."""
    header = ["game", "games played", "after 1M steps", "after 10M", "after 100M"]
    return markdown(header, [in_new_process(_soak, name) for name in GAMES])


def _evaluate(games: int) -> list[str]:
    ludotheque.evaluate("dames", ["heuristic", "random"], 10)
    before = megabytes("VmHWM")
    taken = seconds(lambda: ludotheque.evaluate("dames", ["heuristic", "random"], games))
    return [f"{games:,}", f"{taken:.2f} s", f"{megabytes('VmHWM') - before:.1f} MB"]


def growth() -> str:
    """The cost of a match of Dames between `heuristic` and `random`, as it grows."""
    _evaluate(10)
    rows = [in_new_process(_evaluate, games) for games in (1000, 10_000, 100_000)]
    return markdown(["games", "time", "added memory"], rows)


def training() -> str:
    """The time of the config `quickstart`, and the share of it that goes into playing Dames."""
    from ludotheque_training import load_config, train
    from ludotheque_training.vec_env import SeatVecEnv

    spent = 0.0

    def timed(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **keywords: Any) -> Any:
            nonlocal spent
            began = time.perf_counter()
            result = method(*arguments, **keywords)
            spent += time.perf_counter() - began
            return result

        return call

    for name in ("step_wait", "env_method"):
        setattr(SeatVecEnv, name, timed(getattr(SeatVecEnv, name)))
    with tempfile.TemporaryDirectory() as folder:
        train(load_config("quickstart", {"total_steps": 1}), Path(folder, "warm"), progress=False)
        spent = 0.0
        summary = train(load_config("quickstart"), Path(folder, "timed"), progress=False)
    result = summary.reports["random"].agents[0]
    row = [f"{summary.steps:,}", f"{summary.seconds:.0f} s", f"{spent / summary.seconds:.0%}"]
    header = ["steps", "time", "in the environment and its adapter", "score against `random`"]
    return markdown(header, [[*row, f"{result.score:.3f}"]])


TABLES = (bench, tools, profile, start, waits, training, solvers, scaling, growth, soak)
