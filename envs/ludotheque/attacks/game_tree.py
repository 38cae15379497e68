"""An old name, until its last caller has moved."""

from ludotheque.solving.game_tree import tree_of as tree_of
