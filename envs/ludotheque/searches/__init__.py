"""Tree search and alpha-beta, over any evaluator."""
