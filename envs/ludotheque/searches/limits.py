"""The old place of `MOST_DEPTH`."""

from ludotheque.searches import MOST_DEPTH as MOST_DEPTH
