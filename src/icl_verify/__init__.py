"""A referee that runs: checks the bounds of learning-theory papers against measurements."""

__version__ = "0.1.0"
