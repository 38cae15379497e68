"""Playing in a browser. The rules stay on the server, which sends each seat only its own view.

`server` needs the `web` extra.
"""

LOOPBACK = "127.0.0.1"  # where the server listens unless it is told otherwise
