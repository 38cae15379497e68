"""Moved."""

from ludotheque.support.threads import StoppedAtOnce as StoppedAtOnce
from ludotheque.support.threads import stop_requests as stop_requests
