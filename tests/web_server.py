"""The server of `play --web` on loopback, in a thread, and ways to use it as people do."""

import http.client
import json
import threading
from contextlib import contextmanager
from urllib.parse import urlsplit

from ludotheque.play.session import Roster
from ludotheque.play.web.sessions import Hall, Lobby
from ludotheque.render.frames import board_scene


def request(link, body=None, **headers):
    """The status and the text of the answer to a GET, or to a POST of a `body`."""
    parts = urlsplit(link)
    assert parts.hostname == "127.0.0.1"
    connection = http.client.HTTPConnection(parts.netloc, timeout=300)
    try:
        content = json.dumps(body) if isinstance(body, dict) else body
        connection.request("GET" if body is None else "POST", parts.path, content, headers)
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


class Link(str):
    def call(self, name, **body):
        status, text = request(self + name, body)
        assert status == 200, text
        return json.loads(text)

    def refusal(self, name, **body):
        status, text = request(self + name, body)
        assert status == 400, text
        return text

    def other(self, key):
        return Link(f"{self.rsplit('/', 2)[0]}/{key}/")

    def start(self, game, seating, **options):
        """The links of a new game."""
        room = self.call("start", game=game, seating=seating, options=options)
        return [self.other(link["key"]) for link in room["links"]]

    def play(self, *moves):
        for move in moves:
            self.call("move", seen=self.call("view")["stamp"], move=move)


@contextmanager
def serving(agents=(), file=None, **lobby):
    """The link of the lobby, and the hall behind it."""
    from ludotheque.play.web.server import Server

    hall = Hall(Lobby(Roster(tuple(agents)), **lobby), file)
    hall.resume(file.records if file else [])
    server = Server(hall, "127.0.0.1", 0)
    thread = threading.Thread(target=server.serve_until_stopped)
    thread.start()
    try:
        yield Link(server.link), hall
    finally:
        server.should_exit = True
        thread.join()


def click_move(page, state, move, is_touch=False):
    """Click or tap the places of a `move` on the board, where the game's own drawing has them."""
    scene = board_scene(state, state.current_player)
    spots = [scene.spots[name] for name in scene.clicks(move)]
    centres = [
        scene.spots[name].centre for each in state.legal_moves() for name in scene.clicks(each)
    ]
    if not spots or (len(spots) == 1 and centres.count(spots[0].centre) > 1):
        page.get_by_role("button", name=scene.describe(move), exact=True).click()
        return
    page.evaluate("scrollTo(0, 0)")
    box = page.locator("#board").bounding_box()
    for spot in spots:
        x, y = (coordinate * box["width"] / scene.width for coordinate in spot.centre)
        (page.touchscreen.tap if is_touch else page.mouse.click)(box["x"] + x, box["y"] + y)
