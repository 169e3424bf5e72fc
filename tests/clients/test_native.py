"""The C API, its benchmark and its Kotlin binding, built from runtime/native. `make test-clients` brings the tools."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import onnxruntime
import pytest

from edgeretina.bench.results import read_results

ROOT = Path(__file__).resolve().parents[2]
SOURCE, BUILD = ROOT / "runtime/native", ROOT / "build/native"
TOOLS = BUILD / "tools"
GSON = "/usr/share/java/gson.jar"
SANITIZERS = "-O1 -g1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS"


def run(*command, **options):
    return subprocess.run(list(map(str, command)), timeout=600, **{"check": True} | options)


def build(name, targets, **settings):
    """Against the ONNX Runtime that Python uses, so that any difference is the client's own."""
    folder = BUILD / name
    folder.mkdir(parents=True, exist_ok=True)
    library = folder / "runtime/libonnxruntime.so.1"  # the name that the loader asks for
    library.parent.mkdir(exist_ok=True)
    library.unlink(missing_ok=True)
    library.symlink_to(next(Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so.*")))
    settings |= {"CMAKE_PREFIX_PATH": TOOLS, "ONNXRUNTIME_LIBRARY": library, "EDGERETINA_TESTS": "ON"}
    run("cmake", "-S", SOURCE, "-B", folder, *(f"-D{key}={value}" for key, value in settings.items()))
    run("cmake", "--build", folder, "--parallel", min(os.cpu_count(), 4), "--target", *targets)
    return folder


@pytest.fixture(scope="module")
def release():
    jdk = Path(shutil.which("javac")).resolve().parents[1]
    return build("release", ["edgeretina-bench"], EDGERETINA_JNI="ON", JAVA_HOME=jdk)


@pytest.fixture(scope="module")
def sanitized():
    flags = {"CMAKE_C_FLAGS": SANITIZERS, "CMAKE_CXX_FLAGS": SANITIZERS}
    return build("sanitized", ["parity", "guards"], CMAKE_BUILD_TYPE="None", **flags)


@pytest.fixture
def bundle(analyzer, tmp_path):
    """A copy with what an app would ship."""
    (folder := tmp_path / "bundle").mkdir()
    for name in (
        "manifest.json",
        *(graph[analyzer.variant].file for graph in analyzer.bundle.manifest.graphs.values()),
    ):
        shutil.copy(analyzer.bundle.folder / name, folder)
    return folder


def best_frame(cases):
    """The file, width and height of a good, upright frame."""
    results, best = cases.clips["clip-0"]
    return cases.folder / f"clip-0.{best}.raw", *results[best].frame.shape[1::-1]


def guards(sanitized, cases, bundle):
    names = [path.name for path in bundle.iterdir()]
    return run(
        sanitized / "guards", *best_frame(cases), *names, cwd=bundle, check=False, stdout=subprocess.PIPE, text=True
    )


@pytest.mark.parametrize(
    ("format", "full_range", "layout"),
    [
        ("RGBA", False, ""),
        ("BGRA", False, ""),
        ("NV12", False, ""),
        ("I420", False, "planar"),
        ("I420", True, "android"),
    ],
)
def test_c_agrees_with_python(sanitized, make_cases, tmp_path, format, full_range, layout):
    cases = make_cases(format, full_range)
    run(sanitized / "parity", cases.folder, tmp_path, layout)
    print("lowest Dice", cases.check(tmp_path))


def test_wrong_arguments_are_refused_and_lose_nothing(sanitized, cases, bundle):
    assert guards(sanitized, cases, bundle).returncode == 0


@pytest.mark.parametrize(
    ("section", "key", "value", "words"),
    [
        (None, "format_version", 2, "Upgrade"),
        (None, "resize", "nearest", "Upgrade"),
        (None, "capture", None, "damaged"),
        ("graphs", "gate", {}, "lack"),
        ("locator", "size_px", 0, "size_px = 0"),
        ("segmenter", "size_px", 64, "another bundle"),
        ("segmenter", "thresholds", {"cup": 128}, "`cup`"),
        ("gate", "faults", ["dark"], "`faults`"),
        ("gate", "guidance", {}, "no guidance"),
    ],
)
def test_a_manifest_that_does_not_fit_is_refused(sanitized, cases, bundle, section, key, value, words):
    manifest = json.loads((bundle / "manifest.json").read_text())
    (manifest[section] if section else manifest)[key] = value
    (bundle / "manifest.json").write_text(json.dumps(manifest))
    outcome = guards(sanitized, cases, bundle)
    assert outcome.returncode == 3 and words in outcome.stdout


@pytest.mark.parametrize("pattern", ["manifest.json", "gate.*"])
@pytest.mark.parametrize("size", [0, 500])
def test_a_truncated_file_is_refused(sanitized, cases, bundle, pattern, size):
    os.truncate(next(bundle.glob(pattern)), size)
    outcome = guards(sanitized, cases, bundle)
    assert outcome.returncode == 3 and "damaged" in outcome.stdout


def test_kotlin_agrees_with_python(release, make_cases, tmp_path):
    cases, jar = make_cases("I420", True), tmp_path / "parity.jar"
    sources = SOURCE / "kotlin/edgeretina", SOURCE / "tests/Parity.kt"
    kotlin = TOOLS / "libexec/kotlin"
    run(kotlin / "bin/kotlinc", "-J-XX:TieredStopAtLevel=1", "-Werror", *sources, "-cp", GSON, "-d", jar)
    classes = f"{jar}:{GSON}:{kotlin / 'lib/kotlin-stdlib.jar'}"
    java = "java", "-Xcheck:jni", f"-Djava.library.path={release}", "-cp", classes
    assert "WARNING" not in run(*java, "ParityKt", cases.folder, tmp_path, stdout=subprocess.PIPE, text=True).stdout
    print("lowest Dice", cases.check(tmp_path, ["clips"]))


def test_the_benchmark_writes_what_python_reads(release, make_cases, bundle, tmp_path):
    command = release / "edgeretina-bench", bundle, *best_frame(make_cases("NV12")), 1, tmp_path / "bench.json"
    run(*command)
    (measured,) = read_results(tmp_path).runs
    assert measured.model == "live" and measured.frame_ms.count == 200 and measured.rejected_frame_ms is None
    assert run(*command, check=False).returncode == 1  # it overwrites nothing
    assert run(*command[:-1], check=False).returncode == 2


def test_telemetry_is_off(release, make_cases, bundle, tmp_path):
    """ONNX Runtime's telemetry would store a device id. Nothing is inherited, since CI=true silences it too."""
    no_route_out = "unshare", "--map-root-user", "--net"
    if run(*no_route_out, "true", check=False).returncode:
        pytest.skip("needs a network namespace, so that a failure of this test sends nothing")
    (home := tmp_path / "home").mkdir()
    command = release / "edgeretina-bench", bundle, *best_frame(make_cases("NV12")), 1, tmp_path / "bench.json"
    run(*no_route_out, *command, env={"PATH": os.environ["PATH"], "HOME": str(home), "TMPDIR": str(home)})
    assert not list(home.iterdir())


def test_the_sources_are_formatted():
    run(
        "clang-format",
        "--dry-run",
        "--Werror",
        *(path for end in ("c", "cpp", "h") for path in SOURCE.rglob(f"*.{end}")),
    )
