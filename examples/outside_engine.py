"""An outside checkers engine as an agent, on the ladder of American Dames.

npm install --prefix examples --no-save rapid-draughts@1.0.6
python examples/outside_engine.py [GAMES]
"""

import contextlib
import sys
import threading
import weakref
from pathlib import Path
from queue import Empty, SimpleQueue
from subprocess import PIPE, Popen
from typing import IO, Any

import ludotheque

AMERICAN = ludotheque.game("dames", rules="american")


def pass_on(output: IO[str], answers: SimpleQueue[str]) -> None:
    with output:
        for line in output:
            answers.put(line)
    answers.put("")


def stop(process: Any) -> None:
    process.kill()
    process.wait()
    with contextlib.suppress(OSError):
        process.stdin.close()


class Engine(ludotheque.Agent):
    """Writes a line with the position and the legal moves, and reads a line with a move."""

    name = "rapid-draughts:4"
    command = ["node", str(Path(__file__).with_name("rapid_draughts.mjs")), "4"]
    seconds = 30.0  # for one answer

    def __init__(self, game: ludotheque.Game[Any]) -> None:
        super().__init__(game)
        if game.name != "dames" or game.options["rules"] != "american" or game.options["huffing"]:
            raise ludotheque.InputError(f"{self.name} plays only dames with rules=american")
        self.process = Popen(self.command, stdin=PIPE, stdout=PIPE, text=True, errors="replace")
        self.close = weakref.finalize(self, stop, self.process)
        self.answers: SimpleQueue[str] = SimpleQueue()  # a pipe has no timeout, and a queue has
        reading = (self.process.stdout, self.answers)
        threading.Thread(target=pass_on, args=reading, daemon=True).start()

    def act(self, state: ludotheque.State) -> str:
        try:
            print(state.text(), *state.legal_moves(), file=self.process.stdin, flush=True)
            if answer := self.answers.get(timeout=self.seconds):
                return answer.strip()  # the library refuses anything but a legal move
            fault = "has died"
        except Empty:
            fault = f"gave no answer within {self.seconds:g} seconds"
        except (OSError, ValueError):  # its input is closed
            fault = "has died"
        self.close()  # or a late answer would be taken for the next one
        raise ludotheque.GaveUpError(f"the engine {fault}")


if __name__ == "__main__":
    games = int(sys.argv[1]) if sys.argv[1:] else 40
    ladder: list[Any] = [Engine, "random", "heuristic", "alphabeta:4", "heuristic@20000"]
    print(ludotheque.tournament(AMERICAN, ladder, games, anchor="heuristic", progress=True))
