"""Pictures: what they show, what they hide, and the render modes."""

import copy
import io
import itertools
import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pytest

import ludotheque
from ludotheque.core.record import Record, finish_move, play_move
from ludotheque.games import GAMES
from ludotheque.render.frames import frame
from ludotheque.render.palette import GOLD, PLAYERS, RED, TRAIL
from ludotheque.render.scene import Label, Pen, Scene
from ludotheque.support.errors import MissingExtraError
from tests.support import first_legal

pygame = pytest.importorskip("pygame")
Image = pytest.importorskip("PIL.Image")

from ludotheque.render import pixels as gif  # noqa: E402
from ludotheque.render.pixels import pixels  # noqa: E402


@pytest.fixture(autouse=True)
def headless(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")


def labels(scene):
    return [shape.text for shape in scene.shapes if isinstance(shape, Label)]


def squares_with(colour, picture):
    """The (row, column) of each square of an 8×8 board that shows a colour."""
    found = (abs(picture[16:544, 16:544] - np.array(colour)) < 5).all(axis=2).reshape(8, 66, 8, 66)
    return set(map(tuple, np.argwhere(found.sum(axis=(1, 3)) > 20).tolist()))


@pytest.mark.parametrize("name", GAMES)
def test_frames_need_no_display_and_keep_their_size(name, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "none-such")
    env = gymnasium.make(GAMES[name].env_id(), render_mode="rgb_array")
    _, info = env.reset(seed=0)
    first = env.render()
    env.step(int(np.flatnonzero(info["action_mask"])[0]))
    second = env.render()
    assert (first.dtype, first.shape[2]) == (np.uint8, 3)
    assert first.shape == second.shape
    assert first.shape[0] % 16 == first.shape[1] % 16 == 0
    assert (first != second).any()
    assert (second == env.render()).all()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("cat_and_mouse", {}),
        ("chinese_checkers", {"players": 6, "pegs": 3, "max_turns": 8}),
        ("chinese_checkers", {"players": 5, "pegs": 6, "max_turns": 3}),
        ("dames", {}),
        ("dames", {"rules": "czech"}),
        ("dames", {"allow_resign": True}),
        ("mouse_race", {"players": 2, "max_turns": 25}),
        ("solitaire", {}),
    ],
)
def test_every_position_of_a_game_can_be_drawn_and_clicked(name, options):
    game = ludotheque.game(name, **options)
    state, agent = game.initial_state(1), ludotheque.agent("random", game)
    while not state.is_over:
        played, state = finish_move(state, agent.act)
        scene = frame(state, state.current_player, played)
        for move in set(state.legal_moves()) - {"pass", "resign"}:
            assert set(scene.route(move)) <= set(scene.spots)
    assert pixels(scene, 0.25).any()


@pytest.mark.parametrize("track", [8, 23, 62])
def test_any_track_fits_the_picture(track):
    layout = {"track": track, "rocket": 1, "houses": [2, 3, 4, 5], "cards": {"cat": track - 5}}
    scene = frame(ludotheque.game("mouse_race", layout=layout).initial_state(0), 0)
    tiles = [scene.spots[f"square {square}"] for square in range(track + 1)]
    for tile in tiles:
        assert tile.width / 2 < tile.centre[0] < scene.width - tile.width / 2
        assert tile.height / 2 < tile.centre[1] < 560 - tile.height / 2
    assert not any(one.holds(other.centre) for one, other in itertools.permutations(tiles, 2))


def test_dames_shows_crowns_huffable_pieces_and_the_last_move():
    # On the leaflet's board, square 4 is top left, 19 in row 4, and 27 and 24 below it.
    start = ludotheque.game("dames").parse("W:W19,27,K4:B15,1")
    played, state = play_move(start, "27-24")  # it overlooks 19x10, and the king's 4x18
    picture = pixels(frame(state, None, played))
    assert squares_with(GOLD, picture) == {(0, 0)}
    assert squares_with(RED, picture) == {(0, 0), (4, 2)}
    assert {(6, 2), (5, 1)} <= squares_with(TRAIL, picture)
    assert not squares_with(TRAIL, pixels(frame(state)))


def test_edges_are_antialiased():
    pen = Pen()
    pen.disc((10, 10), 8, (255, 255, 255))
    assert len(np.unique(pixels(Scene(20, 20, pen.shapes)))) > 4


def test_the_six_colours_stay_apart_without_red_or_green_cones():
    # Viénot, Brettel and Mollon's projections of linear RGB, rounded.
    protanopia = [[0.11, 0.89, 0], [0.11, 0.89, 0], [0, 0, 1]]
    deuteranopia = [[0.29, 0.71, 0], [0.29, 0.71, 0], [-0.02, 0.02, 1]]
    linear = (np.array([side.colour for side in PLAYERS]) / 255) ** 2.2
    for projection in (protanopia, deuteranopia):
        seen = np.clip(linear @ np.transpose(projection), 0, 1) ** (1 / 2.2) * 255
        assert min(np.linalg.norm(a - b) for a, b in itertools.combinations(seen, 2)) > 75


@pytest.mark.parametrize("seed", range(2))
def test_a_view_of_the_race_does_not_depend_on_what_is_hidden(seed):
    def view(*arguments):
        return [part for part in vars(frame(*arguments)).values() if not callable(part)]

    game = ludotheque.game("mouse_race")
    state, agent = game.initial_state(seed), ludotheque.agent("random", game, seed)
    for step in range(16):
        viewer = step % 4
        assert view(state, viewer) == view(state.resample_hidden(viewer, step), viewer)
        assert view(state) == view(state.resample_hidden((viewer + 1) % 4, step))
        if not state.is_over:
            state.apply(agent.act(state))


def test_a_view_of_the_race_shows_the_viewers_own_house():
    state = ludotheque.game("mouse_race").initial_state(0)
    houses = state.text().split("houses=")[1].split()[0].split(",")
    for viewer, own in enumerate(houses):
        shown = labels(frame(state, viewer))
        assert [house for house in houses if shown.count(house) == 2] == [own]  # square and card


@pytest.mark.parametrize("is_vector", [False, True])
def test_the_opponents_reply_inside_a_step_is_the_last_move(is_vector):
    settings = {"seat": 0, "opponent": first_legal, "render_mode": "rgb_array"}
    env = (gymnasium.make_vec if is_vector else gymnasium.make)("ludotheque/Dames-v0", **settings)
    env.reset(seed=0)
    state = env.unwrapped.game.initial_state(0)
    for _ in range(2):  # with no picture between them
        state.apply(action := state.legal_actions()[0])
        env.step([action] if is_vector else action)
        played, state = finish_move(state, lambda it: it.legal_actions()[0])
    assert (np.squeeze(env.render()) == pixels(frame(state, 0, played))).all()


@pytest.mark.slow
def test_a_picture_tells_no_hidden_move():
    def picture_after(throw):
        env = ludotheque.env("openspiel:matrix_rps", render_mode="rgb_array")
        env.reset(seed=0)
        env.step(throw)
        return env.render()

    assert (picture_after(0) == picture_after(1)).all()


def test_a_reset_forgets_the_last_move():
    env = ludotheque.env("dames", render_mode="rgb_array")
    env.reset(seed=0)
    start = env.render()
    env.step(env.game_state.legal_actions()[0])
    assert squares_with(TRAIL, env.render())
    env.step(env.game_state.action_mask().argmin())  # a forfeit is no move
    assert not squares_with(TRAIL, env.render())
    env.reset(seed=0)
    assert (env.render() == start).all()


def test_a_game_without_a_drawing_shows_its_board_text(matchsticks):
    scene = frame(matchsticks.initial_state())
    assert labels(scene).count("|") == 10
    assert pixels(scene).shape == (640, 560, 3)


@pytest.mark.parametrize("mode", ["human", "rgb_array"])
def test_an_environment_that_has_rendered_can_be_copied(mode):
    env = ludotheque.env("dames", render_mode=mode)
    env.reset(seed=0)

    def shown(each):
        picture = each.render()
        if mode == "human":
            return pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
        return picture

    start = shown(env)
    for twin in (copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
        assert (shown(twin) == start).all()
        twin.step(twin.game_state.move_actions()["11-15"][0])
        assert {(2, 2), (3, 3)} <= squares_with(TRAIL, shown(twin))
        twin.close()
    assert (shown(env) == start).all()
    env.close()


def test_human_mode_shows_the_frame_until_the_window_is_closed():
    env = ludotheque.env("solitaire", render_mode="human")
    env.reset(seed=0)
    shown = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
    assert (shown == pixels(frame(env.game_state, 0))).all()
    pygame.event.post(pygame.event.Event(pygame.QUIT))
    env.render()
    env.render()
    assert not pygame.display.get_init()


def test_human_mode_prints_the_board_where_no_window_opens(monkeypatch, capsys):
    pygame.display.quit()
    monkeypatch.setenv("SDL_VIDEODRIVER", "none-such")
    ludotheque.env("solitaire", render_mode="human").reset(seed=0)
    assert "4 o o o . o o o" in capsys.readouterr().out


def test_a_vector_environment_gives_a_frame_for_each_game():
    envs = gymnasium.make_vec("ludotheque/CatAndMouse-v0", num_envs=2, render_mode="rgb_array")
    envs.reset(seed=0)
    assert [picture.shape for picture in envs.render()] == [(640, 560, 3)] * 2


def test_record_video(tmp_path):
    pytest.importorskip("moviepy")
    env = gymnasium.make("ludotheque/Solitaire-v0", render_mode="rgb_array", pegs=3)
    env = gymnasium.wrappers.RecordVideo(env, str(tmp_path / "videos"))
    _, info = env.reset(seed=0)
    while info["action_mask"].any():
        *_, info = env.step(int(np.flatnonzero(info["action_mask"])[0]))
    env.close()
    assert (tmp_path / "videos" / "rl-video-episode-0.mp4").stat().st_size > 1000


def test_a_gif_has_a_frame_for_each_position(monkeypatch):
    record = Record(ludotheque.game("dames"), 0, ("a", "b"), ("11-15", "22-18"), "unfinished")
    with Image.open(io.BytesIO(gif.animate(record, scale=0.5))) as image:
        assert (image.n_frames, image.size) == (3, (280, 320))
        image.seek(2)
        state, last = list(record.positions())[2]
        wanted = pixels(frame(state, None, last), 0.5).astype(int)
        assert np.abs(np.asarray(image.convert("RGB")) - wanted).mean() < 4
    monkeypatch.setattr(gif, "MAX_MOVES", 1)
    with pytest.raises(ludotheque.InputError, match="at most 1 moves"):
        gif.animate(record)


def test_the_extra_is_imported_only_when_needed():
    code = (
        "import sys, ludotheque.cli.play, ludotheque.cli.records;"
        "ludotheque.env('dames', render_mode='ansi');"
        "assert not {'pygame', 'PIL'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygame", None)
    with pytest.raises(MissingExtraError, match=r"\[render\]"):
        ludotheque.env("dames", render_mode="rgb_array")
