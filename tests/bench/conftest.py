import pytest

from edgeretina.bench.results import FORMAT_VERSION, Results, Run, Spread


@pytest.fixture
def make_run():
    def make(times_ms=(10,), model="live", backend="onnxruntime", precision="int8", **figures):
        return Run(model, backend, precision, 1, "1920x1080", frame_ms=Spread.of(times_ms), **figures)

    return make


@pytest.fixture
def make_results():
    def make(*runs, **changes):
        device = {"cpu": "Core i5", "cores": "4", "system": "Linux"}
        facts = {"created": "", "finished": True, "source": "clip", "gate": True, "data": None, "load_average": 0}
        return Results(format_version=FORMAT_VERSION, runs=list(runs), **{"device": device, **facts, **changes})

    return make
