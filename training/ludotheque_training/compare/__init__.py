"""Finished runs, compared across seeds. It needs neither Ray nor torch."""
