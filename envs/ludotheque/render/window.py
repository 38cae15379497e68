"""A pygame window that shows scenes, and reports clicks and keys."""

import os
import time

import pygame

from ludotheque.render import CLOSED
from ludotheque.render.pixels import paint
from ludotheque.render.scene import Point, Scene
from ludotheque.support.errors import InputError

Event = Point | str  # a click, or the name of a key
_UNSEEN_DRIVERS = ("dummy", "offscreen")
_PATIENCE_MS = 100  # between looks at Ctrl-C


class NoDisplayError(InputError):
    """No window can be opened."""


class Window:
    """The one window, with this `title`."""

    def __init__(self, title: str) -> None:
        os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # or `kill` would only close it
        try:
            pygame.display.init()
        except pygame.error as error:
            raise NoDisplayError(f"cannot open a window: {error}") from error
        # Without a screen, SDL quietly picks a driver that shows nothing.
        self._is_seen = pygame.display.get_driver() not in _UNSEEN_DRIVERS
        if not self._is_seen and not os.environ.get("SDL_VIDEODRIVER"):
            self.close()
            raise NoDisplayError("cannot open a window: there is no display")
        self._title = f"Ludothèque: {title}"
        self._shown_at = time.monotonic()

    def show(self, scene: Scene) -> None:
        """Paint a `scene`, and take its size."""
        pygame.display.init()  # windows share pygame's one display, and another may have closed it
        screen = pygame.display.get_surface()
        if screen is None or screen.get_size() != (scene.width, scene.height):
            screen = pygame.display.set_mode((scene.width, scene.height))
        pygame.display.set_caption(self._title)
        screen.blit(paint(scene), (0, 0))
        pygame.display.flip()
        self._shown_at = time.monotonic()

    def linger(self, seconds: float) -> None:
        """Leave the scene up until it has been seen for so many `seconds`. Events wait."""
        while self._is_seen and time.monotonic() < self._shown_at + seconds:
            pygame.event.pump()
            time.sleep(0.01)

    def was_closed(self) -> bool:
        """Whether it was closed. Every other event is dropped."""
        return any(event.type == pygame.QUIT for event in pygame.event.get())

    def wait(self) -> Event:
        """The next click or key, or CLOSED."""
        while True:
            event = pygame.event.wait(_PATIENCE_MS)
            if event.type == pygame.QUIT:
                return CLOSED
            if event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
                return event.pos[0], event.pos[1]
            if event.type == pygame.KEYDOWN:
                return pygame.key.name(event.key)
            if event.type == pygame.WINDOWEXPOSED:
                pygame.display.flip()

    def close(self) -> None:
        """Take it off the screen."""
        pygame.display.quit()
