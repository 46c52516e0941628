"""Searches for counterexamples. What it returns is certified; what it does not find may exist."""
