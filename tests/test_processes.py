"""Turns within one process, and chores between processes."""

import os
import time
from concurrent.futures import Future
from functools import partial

import psutil
import pytest

from icl_verify.processes.crew import Chore, Crew
from icl_verify.processes.turns import (
    UnderWay,
    result_of,
    side_by_side,
    undisturbed,
    wait_for_any,
)


def test_while_one_waits_another_goes_on():
    gate, log = Future(), []

    def waiting():
        wait_for_any([gate])
        log.append("waited")
        return 1

    def opening():
        log.append("opened")
        gate.set_result(None)
        return 2

    assert side_by_side([lambda: side_by_side([waiting]), opening]) == [[1], 2]
    assert log == ["opened", "waited"]


def test_an_undisturbed_function_keeps_its_turn():
    log = []

    def first():
        with undisturbed():
            result_of(Chore(Crew(), "os:getpid", here=lambda: log.append("chore")))
            log.append("first")

    side_by_side([first, lambda: log.append("second")])
    assert log == ["chore", "first", "second"]


def test_what_is_under_way_is_done_once():
    crew, under_way, done = Crew(), UnderWay(), []

    def wanted():
        under_way.wait_for("it")
        if not done:
            with under_way.begun(["it"]):
                done.append(result_of(Chore(crew, "os:getpid", here=os.getpid)))

    side_by_side([wanted] * 3)
    assert done == [os.getpid()]


def test_a_helper_takes_the_long_chore_while_this_process_does_the_short_one():
    crew = Crew()
    long = Chore(crew, "os:getpid", is_long=True, here=os.getpid)

    def short():
        crew.staff(1)
        long.result(60)
        return os.getpid()

    calls = (partial(result_of, x) for x in (long, Chore(Crew(), "os:getpid", here=short)))
    there, here = side_by_side(list(calls))
    assert here == os.getpid() != there


def test_an_error_in_one_ends_the_others_and_their_helpers():
    crew = Crew()

    def asked(*call):
        chore = Chore(crew, *call)
        crew.staff(1)
        return chore

    helper = psutil.Process(result_of(asked("os:getpid")))
    sleep = asked("time:sleep", 600)

    def failing():
        while crew.backlog:
            time.sleep(0.01)
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        side_by_side([partial(result_of, sleep), failing])
    assert not helper.is_running()


def test_a_helpers_error_comes_back_as_itself():
    chore = Chore(crew := Crew(), "math:sqrt", -1)
    crew.staff(1)
    with pytest.raises(ValueError, match=r"domain|nonnegative"):
        result_of(chore)
