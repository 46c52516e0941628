"""Changes that make a variant of a statement."""

from dataclasses import replace


def times(factor):
    return lambda statement: statement.with_bound(statement.bound * factor)


def putting(values):
    return lambda statement: statement.with_bound(statement.bound.xreplace(values))


def bound(expression):
    return lambda statement: statement.with_bound(expression)


def also(claim):
    return lambda statement: replace(statement, also={"variant": claim})


def changing(**fields):
    return lambda statement: replace(statement, **fields)
