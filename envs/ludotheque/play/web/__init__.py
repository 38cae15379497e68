"""Playing in a browser. The rules stay on the server, which sends each seat only its own view.

`server` and `routes` need the `web` extra.
"""
