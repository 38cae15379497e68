"""An old name, until its last caller has moved."""

from ludotheque.solving.best_response import gains_against as gains_against
