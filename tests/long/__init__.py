"""Tests that take too long for every change. Name them to run them: pytest tests/long."""
