import pytest

from edgeretina.bench.charts import make_charts
from edgeretina.bench.report import write_report
from edgeretina.bench.results import Spread, Window, read_results, short_names
from edgeretina.bench.sensors import Reading
from edgeretina.bench.tables import summary_tables
from edgeretina.errors import InputError
from edgeretina.media.axis import Axis


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        ([], None),
        ([3], Spread(1, 3, 3, 3, 3, 3)),
        (range(100, 0, -1), Spread(100, 50.5, 50, 95, 99, 100)),
        ([1] * 9 + [991], Spread(10, 100, 1, 991, 991, 991)),
    ],
)
def test_percentiles_are_real_times_and_keep_outliers(times, expected):
    assert Spread.of(times) == expected


def test_the_baseline_counts_at_its_best_on_the_same_backend(make_run, make_results):
    ours, elsewhere = make_run([5]), make_run([4], backend="openvino")
    results = make_results(ours, elsewhere, make_run([40], "m2unet"), make_run([35], "m2unet", precision="fp32"))
    assert (results.speed_up(ours), results.speed_up(elsewhere)) == (7, None)
    assert summary_tables(results)["frames"].headings[-1] == "× m2unet"


def test_names_keep_only_what_differs(make_run):
    runs = [make_run(), make_run(backend="openvino", precision=None)]
    assert short_names(runs) == ("live, int8, 1 thread, 1920x1080", ["onnxruntime", "openvino"])


def test_throttling_is_shown_with_its_heat_and_energy(make_run, make_results, tmp_path):
    windows = [
        Window(at, at + 1, 50, Spread.of([ms]), Reading(60 + 10 * at, 1700 - 300 * at, 8), 0.16)
        for at, ms in enumerate([10, 11, 15])
    ]
    results = make_results(make_run(sustained=windows), sensors=[(1.0, Reading(70))])
    assert summary_tables(results)["sustained"].rows == [["live", "10.00", "15.00", "1.50", "1100", "80", "8.0", "160"]]
    assert make_charts(results)["temperature"].series[0].points == [(1, 60), (2, 70), (3, 80)]
    write_report(tmp_path, results)
    assert "Power, W" in (tmp_path / "report.html").read_text("utf-8")
    assert read_results(tmp_path) == results


@pytest.mark.parametrize("logarithmic", [False, True])
@pytest.mark.parametrize("values", [[5], [0.8123, 0.8124], [0.4, 730], [10, 100]])
def test_an_axis_takes_in_every_value(values, logarithmic):
    axis = Axis.over("", values, logarithmic)
    assert 2 <= len(axis.ticks) <= 14
    assert all(-1e-9 <= axis.place(value) <= 1 + 1e-9 for value in values)


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "cannot be read"), (b"", "damaged"), (b"[]", "damaged"), (b'{"format_version": 2}', "Upgrade")],
)
def test_a_bad_file_is_named(tmp_path, content, message):
    if content is not None:
        (tmp_path / "bench.json").write_bytes(content)
    with pytest.raises(InputError, match=f"bench.json.*{message}"):
        read_results(tmp_path)
