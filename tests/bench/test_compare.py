import pytest

from edgeretina.bench.compare import comparison_tables, regressions
from edgeretina.bench.results import Accuracy


def scored(**dice_by_set):
    return {"accuracy": Accuracy(0.8, {name: {"dice": dice} for name, dice in dice_by_set.items()}, [])}


@pytest.mark.parametrize(
    ("second", "limits", "expected"),
    [
        ({"times_ms": [10.9]}, (10, None), []),
        ({"times_ms": [12]}, (None, None), []),
        ({"times_ms": [12]}, (10, None), ["p50 is 20.0% slower", "p95 is 20.0% slower"]),
        ({"times_ms": [10] * 9 + [30]}, (10, None), ["p95 is 200.0% slower"]),
        ({"times_ms": [], "error": "crashed"}, (10, None), ["failed or is missing"]),
        ({"error": "crashed later"}, (10, None), ["failed or is missing"]),
        (scored(DRIVE=0.799, HRF=0.8), (None, 0.003), []),
        (scored(DRIVE=0.79, HRF=0.9), (None, 0.003), ["DRIVE fell by 0.0100"]),
        (scored(DRIVE=0.8), (None, 0.003), ["cannot be compared"]),
    ],
)
def test_regressions(make_run, make_results, second, limits, expected):
    before, after = make_results(make_run(**scored(DRIVE=0.8, HRF=0.7))), make_results(make_run(**second))
    found = list(regressions(before, after, *limits))
    assert len(found) == len(expected)
    assert all(part in sentence for part, sentence in zip(expected, found, strict=True))


def test_an_empty_or_unfinished_benchmark_never_passes(make_run, make_results):
    whole, empty = make_results(make_run()), make_results(make_run([]))
    assert list(regressions(empty, empty, 10, None)) == ["A has no timed run to compare with."]
    assert "stopped" in next(regressions(whole, make_results(make_run(), finished=False), 10, None))


def test_two_devices_stand_side_by_side(make_run, make_results):
    laptop = make_results(make_run([10]), make_run([8], backend="openvino"))
    board = make_results(make_run([25]), device={"cpu": "Cortex-A76", "cores": "4", "system": "Linux"})
    differences, times = comparison_tables(laptop, board)
    assert differences.rows == [["cpu", "Core i5", "Cortex-A76"]]
    assert [row[:2] for row in times.rows] == [
        ["onnxruntime: A", "10.00"],
        ["onnxruntime: B", "25.00"],
        ["change", "+150.0%"],
        ["openvino: A", "8.00"],
    ]


def test_lone_runs_pair_up_whatever_they_are(make_run, make_results):
    _, times = comparison_tables(make_results(make_run([10], "old")), make_results(make_run([5], "new")))
    assert [row[:2] for row in times.rows[::2]] == [["old → new: A", "10.00"], ["change", "-50.0%"]]
