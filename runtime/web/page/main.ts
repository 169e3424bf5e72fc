// Ties the page together: the newest frame goes to the worker, and its answer to the readout and the gallery.

import { transfer, wrap } from "comlink";
import type { Result } from "../src/index.js";
import type { Setup } from "./archive.js";
import { byId, download, notify } from "./dom.js";
import { clear, keep, saveAll } from "./gallery.js";
import { hideOverlay, showFailure, showVerdict, showWaiting } from "./readout.js";
import { useCamera, useFile, video } from "./source.js";
import type { Api } from "./worker.js";

const thread = new Worker("worker.js", { type: "module" });
const worker = wrap<Api>(thread);
const form = byId<HTMLFormElement>("setup");
const file = byId<HTMLInputElement>("file");
const [gallery, more] = ["gallery", "more"].map((id) => byId<HTMLDialogElement>(id));
const isOn = (id: string) => byId<HTMLInputElement>(id).checked;

let setup: Setup = { eye: null, lens: null }; // a new object for each stream, so that late answers can be told
let hasNewFrame = false;
let isStepping = false;
let isBenchmarking = false;

/** Asked now, since the worker may answer after the eye has changed or the gallery has opened. */
function autoCapture(): (best: Result | null) => void {
  const [takenWith, isWanted] = [setup, isOn("auto") && setup.eye && setup.lens && !gallery.open];
  return (best) => {
    if (best && isWanted) keep({ ...takenWith, trigger: "auto", result: best });
  };
}

/** A brief good view is kept even if the operator moves on before its burst is over. */
function endBurst(): void {
  ready.then(() => worker.endBurst()).then(autoCapture());
}

function restart(): void {
  endBurst();
  const chosen = new FormData(form);
  setup = { eye: chosen.get("eye"), lens: chosen.get("lens") } as Setup;
  hideOverlay();
  ready.then(() => worker.reset());
}

/** The frame on show, as the worker's arguments. */
async function grab({ lens }: Setup) {
  const timestampS = (performance.timeOrigin + performance.now()) / 1000;
  const picture = await createImageBitmap(video);
  return [transfer(picture, [picture]), lens === "inverted", timestampS] as const;
}

/** One frame is in flight at a time, and the next is whichever is newest by then. */
async function step(): Promise<void> {
  if (isStepping || isBenchmarking || !hasNewFrame || video.readyState < video.HAVE_CURRENT_DATA) return;
  [isStepping, hasNewFrame] = [true, false];
  const [takenWith, takenMs] = [setup, performance.now()];
  try {
    const frame = await grab(takenWith);
    if (takenWith !== setup) return frame[0].close();
    const { verdict, painted, best } = await worker.step(...frame);
    if (takenWith === setup) {
      showVerdict(verdict, isOn("show-masks") ? painted : null, takenMs);
      autoCapture()(best);
    }
    painted?.close();
  } finally {
    isStepping = false;
    step();
  }
}

function onVideoFrame(): void {
  video.requestVideoFrameCallback(onVideoFrame);
  hasNewFrame = true;
  step();
}

async function captureNow(): Promise<void> {
  if (video.readyState < video.HAVE_CURRENT_DATA) return notify("There is no picture to capture.");
  const takenWith = setup;
  keep({ ...takenWith, trigger: "manual", result: await worker.still(...(await grab(takenWith))) });
}

async function runBenchmark(): Promise<void> {
  const shown = byId("benchmark-result");
  shown.textContent = "Measuring. This can take a minute…";
  isBenchmarking = true;
  try {
    const results = await worker.benchmark();
    const [ours, ...baselines] = results.runs;
    const [baseline] = baselines.sort((first, second) => first.stage_ms.segment.p50 - second.stage_ms.segment.p50);
    const ratio = baseline.stage_ms.segment.p50 / ours.frame_ms.p50;
    shown.textContent =
      `${ours.frame_ms.p50.toFixed(0)} ms a frame: ` +
      `${ratio.toFixed(1)} times as fast as the ${baseline.model} network alone in ${baseline.precision}.`;
    download("bench.json", JSON.stringify(results));
  } finally {
    isBenchmarking = false;
  }
}

function start(): void {
  showWaiting();
  for (const id of ["shutter", "benchmark"]) byId<HTMLButtonElement>(id).disabled = false;
  onVideoFrame();
  navigator.serviceWorker?.register("offline.js");
}

/** The button is disabled until `work` ends. A dialog would hide the notice of a failure, so that closes them. */
function onTap(id: string, work: () => unknown): void {
  const button = byId<HTMLButtonElement>(id);
  button.onclick = async () => {
    button.disabled = true;
    try {
      await work();
    } catch (error) {
      for (const dialog of [gallery, more]) dialog.close();
      notify(error);
    }
    button.disabled = false;
  };
}

addEventListener("unhandledrejection", (event) => notify(event.reason));
thread.onerror = () => notify("The analysis cannot start. Reload the page, or update the browser.");
const ready = worker.load();

form.onchange = video.onemptied = restart;
video.onresize = () => byId("picture").classList.toggle("tall", video.videoHeight > video.videoWidth);
file.onchange = () => {
  more.close();
  if (file.files?.length) useFile(file.files[0]);
  file.value = "";
};
onTap("dismiss", () => notify(""));
onTap("open-gallery", () => {
  endBurst();
  gallery.showModal();
});
onTap("open-more", () => more.showModal());
onTap("use-file", () => file.click());
onTap("use-camera", () => {
  more.close();
  useCamera();
});
onTap("shutter", captureNow);
onTap("benchmark", runBenchmark);
onTap("save", async () => saveAll(await ready));
onTap("clear", () => {
  if (!clear()) return;
  for (const eye of form.querySelectorAll<HTMLInputElement>("[name=eye]")) eye.checked = false;
  restart();
  gallery.close();
});

useCamera();
ready.then(start, (error) => {
  showFailure();
  notify(error);
});
