import itertools
import threading
import time
from contextlib import closing

import pytest

from edgeretina.batch.overlap import ITEMS_PER_WORKER, overlap, read_ahead


def test_finishes_in_order_and_draws_only_a_few_ahead():
    finished = []

    def items():
        for number in range(40):
            assert number - len(finished) <= 3 * ITEMS_PER_WORKER
            yield number

    overlap(items(), lambda number: time.sleep(number % 3 / 500) or number, finished.append, workers=3)
    assert finished == list(range(40))


def test_workers_run_at_once():
    together, finished = threading.Barrier(3, timeout=10), []
    overlap(range(3), lambda _: together.wait(), finished.append, workers=3)
    assert sorted(finished) == [0, 1, 2]


def test_what_was_drawn_is_finished_after_ctrl_c():
    def items():
        yield from range(3)
        raise KeyboardInterrupt

    finished = []
    with pytest.raises(KeyboardInterrupt):
        overlap(items(), lambda number: time.sleep(0.02) or number, finished.append, workers=2)
    assert finished == [0, 1, 2]


def test_reading_ahead_is_on_another_thread_and_an_error_keeps_its_place():
    def items():
        yield from [threading.current_thread()] * 5
        raise ZeroDivisionError

    drawn = []
    with pytest.raises(ZeroDivisionError):
        drawn.extend(read_ahead(items()))
    assert len(drawn) == 5 and threading.current_thread() not in drawn


def test_reading_ahead_draws_only_a_few_and_closes_its_source():
    numbers = itertools.count()
    source = (number for number in numbers)
    with closing(read_ahead(source)) as items:
        assert [next(items), next(items)] == [0, 1]
    assert next(numbers) <= 2 + ITEMS_PER_WORKER and next(source, "closed") == "closed"


def test_a_failure_stops_an_endless_source():
    with pytest.raises(ZeroDivisionError):
        overlap(iter(int, 1), lambda number: 1 / number, print, workers=2)
