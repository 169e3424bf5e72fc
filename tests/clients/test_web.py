"""The TypeScript client beside Python, and the capture page in Chromium. `make test-clients` builds both first."""

import json
import os
import re
import shutil
import subprocess
import threading
import zipfile
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from edgeretina.bench.results import read_results
from edgeretina.simulate import Damage, render, sample_eye, sample_scene

ROOT = Path(__file__).resolve().parents[2]
WEB = ROOT / "runtime" / "web"
SCREENSHOTS = ROOT / "build" / "screenshots"
PORTRAIT, LANDSCAPE = {"width": 390, "height": 844}, {"width": 844, "height": 390}
CLIP_WH = (720, 1280)
PATIENCE_MS = 60_000
ALLOW_CAMERA = "--use-fake-ui-for-media-stream"
# A fake camera has no torch. This one records what it is asked for.
FAKE_TORCH = """
    MediaStreamTrack.prototype.getCapabilities = () => ({torch: true});
    MediaStreamTrack.prototype.applyConstraints = async ({advanced}) => { window.lit = advanced[0].torch };
"""
# No burst ever runs its course by this clock. The page takes a frame whenever the last one has been answered.
STOPPED_CLOCK = """
    performance.now = () => 0;
    const take = createImageBitmap;
    window.frameCount = 0;
    window.createImageBitmap = (source) => { window.frameCount++; return take(source) };
"""

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture
def exchange(cases, analyzer, tmp_path):
    """The address of a server that hands out the cases, and keeps what is put to it in `tmp_path / "out"`."""
    (tmp_path / "out").mkdir()
    links = {"cases": cases.folder, "bundle": analyzer.bundle.folder, "page": WEB / "dist" / "page"}
    for name, folder in links.items():
        (tmp_path / name).symlink_to(folder)

    class Handler(SimpleHTTPRequestHandler):
        def do_PUT(self):
            Path(self.translate_path(self.path)).write_bytes(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(204)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), lambda *request: Handler(*request, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture
def site():
    """The documented server, and its address."""
    command = ["node", "scripts/serve.js", "--port", "0"]
    with subprocess.Popen(command, cwd=WEB, stdout=subprocess.PIPE, text=True) as server:
        server.url = server.stdout.readline().strip()
        yield server
        server.terminate()


@pytest.fixture(scope="module")
def pictures():
    eye, scene = sample_eye(), sample_scene(CLIP_WH)
    return render(eye, scene).image, render(eye, replace(scene, damage=Damage(defocus=0.08))).image


@pytest.fixture(scope="module")
def guidance(pictures, analyzer):
    """What Python says to each picture."""
    sharp, blurred = (analyzer.analyze(picture).quality for picture in pictures)
    assert sharp.accepted and not blurred.accepted
    return {"sharp": sharp.guidance, "blurred": blurred.guidance}


@pytest.fixture(scope="module")
def clips(pictures, tmp_path_factory):
    """Y4M files: `sharp`, `blurred`, and `hunting`, which is one for three seconds and the other for two."""
    folder = tmp_path_factory.mktemp("camera")
    sharp, blurred = (b"FRAME\n" + cv2.cvtColor(picture, cv2.COLOR_RGB2YUV_I420).tobytes() for picture in pictures)
    header = b"YUV4MPEG2 W%d H%d F10:1 Ip A1:1 C420jpeg\n" % CLIP_WH
    for name, frames in {"sharp": sharp * 10, "blurred": blurred * 10, "hunting": sharp * 30 + blurred * 20}.items():
        (folder / f"{name}.y4m").write_bytes(header + frames)
    return folder


def filming(clip):
    return ALLOW_CAMERA, "--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={clip}"


@pytest.fixture
def visit():
    """Opens an address on a phone-sized screen. No script may fail, and no request may leave the origin."""

    @contextmanager
    def browse(url, *flags, script=""):
        chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
        assert chromium, "install Chromium, or set CHROMIUM to its path"
        with (
            sync_playwright() as playwright,
            playwright.chromium.launch(executable_path=chromium, args=flags) as browser,
        ):
            context = browser.new_context(viewport=PORTRAIT, device_scale_factor=2, is_mobile=True, has_touch=True)
            context.set_default_timeout(PATIENCE_MS)
            context.add_init_script(script)
            requests, errors = [], []
            context.on("request", lambda request: requests.append(request.url.removeprefix("blob:")))
            context.on("weberror", lambda failure: errors.append(failure.error))
            context.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
            page = context.new_page()
            page.goto(url)
            yield page
        assert any(request.endswith(".onnx") for request in requests), "the worker's requests were not seen"
        assert [request for request in requests if not request.startswith((url, "data:"))] == []
        assert errors == []

    with ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(browse(*args, **options))


def choose(page, *labels):
    for label in labels:
        page.get_by_label(label, exact=True).check()


def download(page, button, folder):
    with page.expect_download(timeout=3 * PATIENCE_MS) as started:
        page.get_by_role("button", name=button).tap()
    path = folder / started.value.suggested_filename
    started.value.save_as(path)
    return path


def saved_captures(page, folder):
    """The records of the open gallery, with pictures in place of the names of their files."""
    with zipfile.ZipFile(download(page, "Save all", folder)) as archive:
        saved = json.loads(archive.read("captures.json"))
        assert saved["format_version"] == 1
        for capture in saved["captures"]:
            for kind, name in capture["files"].items():
                capture[kind] = cv2.imdecode(np.frombuffer(archive.read(name), np.uint8), cv2.IMREAD_COLOR_RGB)
    return saved["captures"]


def photograph(page, name):
    page.screenshot(path=SCREENSHOTS / f"{name}.png", animations="disabled")
    for control in page.locator("#controls :is(button, label)").all():
        expect(control).to_be_in_viewport(ratio=0.99)


def test_node_agrees_with_python(cases, exchange, tmp_path):
    script = "import * as ort from 'onnxruntime-web'; import {answer} from './test/parity.js'; "
    script += "await answer(ort, process.argv[1])"
    subprocess.run(["node", "--input-type=module", "--eval", script, exchange], cwd=WEB, check=True, timeout=180)
    print("lowest Dice:", cases.check(tmp_path / "out"))


def test_chromium_agrees_with_python(cases, exchange, visit, tmp_path):
    script = "export * as ort from 'onnxruntime-web/wasm'; export {answer} from './test/parity.js'"
    bundler = [WEB / "node_modules/.bin/esbuild", "--bundle", "--format=esm", f"--outfile={tmp_path / 'parity.js'}"]
    subprocess.run(bundler, input=script, text=True, cwd=WEB, check=True)
    visit(exchange).evaluate(
        """async () => {
            const {ort, answer} = await import("/parity.js");
            ort.env.wasm.wasmPaths = {wasm: "/page/runtime.wasm"};
            await answer(ort, "/");
        }"""
    )
    print("lowest Dice:", cases.check(tmp_path / "out"))


def test_the_page_guides_captures_and_saves(site, clips, visit, guidance, analyzer, tmp_path):
    page = visit(site.url, *filming(clips / "hunting.y4m"))
    for verdict in ("sharp", "blurred", "sharp"):
        expect(page.locator("#guidance")).to_have_text(guidance[verdict])
    expect(page.locator("#speed")).to_have_text(re.compile(r"[\d.]+ frames/s · \d+ ms"))
    assert page.locator("#count").text_content() == "0", "nothing is captured until the eye and the lens are set"
    assert page.locator("#setup :checked").count() == 0

    choose(page, "Left", "Upright")
    expect(page.locator("#count")).not_to_have_text("0")
    page.get_by_label("Gallery").tap()
    capture = saved_captures(page, tmp_path)[0]
    assert [capture[key] for key in ("eye", "lens", "trigger", "accepted")] == ["left", "upright", "auto", True]
    assert capture["frame"].shape[1::-1] == CLIP_WH
    python = analyzer.analyze(capture["frame"])
    for mask in ("vessels", "arteries", "veins", "disc"):
        found, expected = capture[mask][..., 0] == 255, getattr(python, mask)
        # Looser than for parity: the stream may have held a crop from an earlier frame.
        assert 2 * (found & expected).sum() > 0.7 * (found.sum() + expected.sum()), mask


def test_a_burst_that_is_cut_short_keeps_its_best_frame(site, clips, visit, tmp_path):
    page = visit(site.url, *filming(clips / "sharp.y4m"), script=STOPPED_CLOCK)
    choose(page, "Left", "Upright")
    # The first answer may be one that was on its way when the eye was set.
    page.wait_for_function("enough => window.frameCount >= enough", arg=page.evaluate("window.frameCount") + 3)
    assert page.locator("#count").text_content() == "0"
    page.evaluate("video.pause()")
    choose(page, "Right")
    expect(page.locator("#count")).to_have_text("1")
    page.get_by_label("Gallery").tap()
    assert [saved_captures(page, tmp_path)[0][key] for key in ("eye", "trigger", "accepted")] == ["left", "auto", True]


@pytest.mark.parametrize(
    ("damage", "message"),
    [(Path.unlink, "cannot be read"), (lambda path: path.write_bytes(b"<html>"), "is damaged")],
    ids=["missing", "damaged"],
)
def test_a_model_that_fails_to_load_gets_a_plain_message(exchange, clips, visit, tmp_path, damage, message):
    shutil.copytree(WEB / "dist" / "page", tmp_path / "broken")
    damage(tmp_path / "broken" / "model" / "gate.int8.onnx")
    page = visit(exchange + "broken/", *filming(clips / "blurred.y4m"))
    expect(page.get_by_role("alert")).to_contain_text(f"gate.int8.onnx {message}")
    expect(page.get_by_role("alert")).to_contain_text("Copy or export the bundle again.")
    expect(page.locator("#guidance")).to_have_text("The model could not be loaded.")
    expect(page.get_by_label("Capture now")).to_be_disabled()


def test_a_rejected_frame_can_be_captured_by_hand(site, clips, visit, guidance, tmp_path):
    page = visit(site.url, *filming(clips / "blurred.y4m"))
    expect(page.locator("#guidance")).to_have_text(guidance["blurred"])
    photograph(page, "blurred")
    for count, labels in (("1", ()), ("2", ("Right", "Inverted"))):
        choose(page, *labels)
        page.get_by_label("Capture now").tap()
        expect(page.locator("#count")).to_have_text(count)
    page.get_by_label("Gallery").tap()
    page.once("dialog", lambda question: question.dismiss())
    page.get_by_role("button", name="Next patient").tap()

    unset, inverted = saved_captures(page, tmp_path)
    assert (unset["eye"], unset["lens"], unset["accepted"], list(unset["files"])) == (None, None, False, ["frame"])
    assert (inverted["eye"], inverted["lens"], inverted["trigger"]) == ("right", "inverted", "manual")
    assert np.array_equal(inverted["frame"], unset["frame"][::-1, ::-1])
    page.get_by_role("button", name="Next patient").tap()
    expect(page.locator("#count")).to_have_text("0")
    expect(page.get_by_label("Right", exact=True)).not_to_be_checked()


def test_the_overlay_follows_its_switch_and_never_goes_stale(site, clips, visit):
    page = visit(site.url, *filming(clips / "sharp.y4m"))
    has_veins = """() => !overlay.hidden && overlay.getContext("2d").getImageData(0, 0, overlay.width, overlay.height)
        .data.some((level, at, data) => at % 4 == 2 && level > 240 && data[at - 2] < 40)"""
    choose(page, "Left", "Upright")
    expect(page.locator("#count")).not_to_have_text("0")
    for name, size in {"landscape": LANDSCAPE, "portrait": PORTRAIT}.items():
        page.set_viewport_size(size)
        page.wait_for_function(has_veins, polling=200)
        photograph(page, name)
    page.get_by_label("Gallery").tap()
    photograph(page, "gallery")
    page.keyboard.press("Escape")
    page.get_by_label("Overlay").uncheck()
    page.wait_for_function(f"() => !overlay.hidden && !({has_veins})()", polling=200)
    page.evaluate("video.pause()")
    expect(page.locator("#guidance")).to_have_text("Waiting for a picture…")
    expect(page.locator("#overlay")).to_be_hidden()


def test_the_torch_goes_off_by_itself(site, clips, visit):
    page = visit(site.url, *filming(clips / "blurred.y4m"), script=FAKE_TORCH)
    expect(page.get_by_label("Capture now")).to_be_enabled()
    torch = page.get_by_label("Torch")
    assert not torch.is_checked() and page.evaluate("window.lit") is None
    torch.check()
    expect(page.locator("#torch-time")).to_have_text(re.compile(r"[1-9]\d* s"))
    assert page.evaluate("window.lit") is True
    page.evaluate("() => { const now = performance.now.bind(performance); performance.now = () => now() + 30_000 }")
    expect(torch).not_to_be_checked(timeout=10_000)
    assert page.evaluate("window.lit") is False
    torch.check()
    page.evaluate(
        "Object.defineProperty(document, 'hidden', {value: true}).dispatchEvent(new Event('visibilitychange'))"
    )
    assert not torch.is_checked() and page.evaluate("window.lit") is False


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--use-fake-device-for-media-stream", f"{ALLOW_CAMERA}=deny"], "The camera is blocked"),
        (["--use-fake-device-for-media-stream=device-count=0", ALLOW_CAMERA], "No camera was found"),
    ],
)
def test_a_file_stands_in_for_the_camera_with_the_server_gone(site, clips, visit, guidance, tmp_path, flags, message):
    video = tmp_path / "clip.webm"
    subprocess.run(
        ["ffmpeg", "-v", "error", "-i", clips / "sharp.y4m", "-c:v", "libvpx", "-b:v", "8M", video], check=True
    )
    page = visit(site.url, *flags)
    page.evaluate("navigator.serviceWorker.ready.then(() => {})")
    site.terminate()
    site.wait()
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text(message)
    photograph(page, "no-camera")
    expect(page.locator("#guidance")).to_have_text("Waiting for a picture…")
    page.set_input_files("#file", {"name": "<b>notes.mp4", "mimeType": "video/mp4", "buffer": b"no video"})
    expect(page.get_by_role("alert")).to_contain_text("cannot play <b>notes.mp4")
    page.set_input_files("#file", video)
    expect(page.locator("#guidance")).to_have_text(guidance["sharp"])
    expect(page.get_by_role("alert")).to_be_hidden()


def test_the_benchmark_is_saved_as_bench_json(site, visit):
    page = visit(site.url, "--use-fake-device-for-media-stream=device-count=0")
    page.get_by_role("button", name="More").tap()
    runs = read_results(download(page, "Benchmark this device", ROOT / "build" / "web-bench")).runs
    assert [(run.model, run.precision) for run in runs] == [("live", "int8"), ("m2unet", "int8")]
    assert all(list(run.stage_ms) == ["locate", "crop", "gate", "segment"] and run.frame_ms.count == 30 for run in runs)
    expect(page.locator("#benchmark-result")).to_contain_text("as fast as the m2unet network alone")
    photograph(page, "benchmark")
    print([(run.label, run.frame_ms.p50, {name: ms.p50 for name, ms in run.stage_ms.items()}) for run in runs])
