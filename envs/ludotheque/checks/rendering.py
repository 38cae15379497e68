"""A check of rendering in the course of a game, where the libraries look only at its start."""

from typing import Any

import numpy as np

from ludotheque.checks.episodes import Episode
from ludotheque.checks.examination import Examination, replay
from ludotheque.checks.verdicts import Demonstration, Failed, Skipped

_MODES = ("ansi", "rgb_array")
_FIRST_TURNS, _FRAMES = 4, 5  # the first turns and the last are rendered, until there are enough


def _is_blank(frame: Any) -> bool:
    return isinstance(frame, np.ndarray) and frame.ndim == 3 and bool((frame == frame[0, 0]).all())


def _frames_of(examination: Examination, episode: Episode, mode: str) -> list[Any]:
    driver, frames = examination.new_driver(render_mode=mode), []

    def render(step: int) -> None:
        if step < _FIRST_TURNS or step == len(episode.turns) - 1:
            frames.append(driver.env.render())

    shown = Demonstration(
        arguments={"render_mode": mode},
        before_step="env.render()",
        at_end="env.render()",
        compares=True,
    )
    who = f"an environment that is rendered as {mode}"
    try:
        replay(driver, episode, who, shown, at_each_turn=render)
    except Failed as failure:
        if failure.__cause__ is None:  # the observations may be meant to depend on the mode
            examination.require_repeatable(episode, render_mode=mode)
        raise
    return frames


def rendering(examination: Examination) -> None:
    """Rendering works up to the end of a game, shows something, and does not change the game."""
    declared = examination.new_driver().env.metadata.get("render_modes", ())
    modes = [mode for mode in _MODES if mode in declared]
    if not (modes and examination.subject.takes_render_mode):
        raise Skipped('the factory takes no render_mode "ansi" or "rgb_array"')
    for mode in modes:
        frames: list[Any] = []
        for episode in examination.episodes:
            if len(frames) < _FRAMES:
                frames += _frames_of(examination, episode, mode)
        if len(frames) >= _FRAMES and all(map(_is_blank, frames)):
            show = "print(np.unique(env.render().reshape(-1, 3), axis=0))"
            shown = Demonstration("import numpy as np", {"render_mode": mode}, show=show)
            problem = f"each of {len(frames)} frames is all of one colour"
            raise examination.episodes[0].failure(problem, 0, demonstration=shown)
