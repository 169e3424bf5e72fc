// Times this device, in the form that `edgeretina bench` writes.

import type * as Runtime from "onnxruntime-web/wasm";
import { Analyzer, Bundle, fetchFrom } from "../src/index.js";
import { surface } from "./canvas.js";

const SIZE = { width: 1920, height: 1080 };
const FIELD_PX = 950;
const WARM_UPS = 8; // a browser compiles WebAssembly a second time once it has run for a while
const FRAMES = 30;

interface Sample {
  start_s: number;
  kind: "accepted" | "warm_up";
  frame_ms: number;
  stage_ms: Record<string, number>;
}

/** The model, then the baseline in each of its precisions. They take turns, so a change of speed falls on all. */
export async function benchmark(runtime: typeof Runtime) {
  const origin = performance.now();
  const rivals = [];
  try {
    const baselines = (await Bundle.open(fetchFrom("baseline/"))).precisions;
    for (const variant of [undefined, ...baselines]) {
      const analyzer = await Analyzer.load(runtime, fetchFrom(variant ? "baseline/" : "model/"), {
        gate: false,
        variant,
      });
      rivals.push({ analyzer, capture: analyzer.capture(), samples: [] as Sample[] });
    }
    const frame = await testFrame(rivals[0].analyzer.bundle);
    for (let index = -WARM_UPS; index < FRAMES; index++) {
      for (const { analyzer, capture, samples } of rivals) {
        const start = performance.now();
        const { stageMs } = await analyzer.analyze(frame, capture);
        const kind = index < 0 ? "warm_up" : "accepted";
        samples.push({
          start_s: (start - origin) / 1000,
          kind,
          frame_ms: performance.now() - start,
          stage_ms: stageMs,
        });
      }
    }
  } finally {
    await Promise.all(rivals.map(({ analyzer }) => analyzer.close()));
  }
  return {
    format_version: 1,
    created: new Date().toISOString(),
    finished: true,
    source: "the bundle's reference photograph",
    gate: false, // it runs and is timed, but cannot spare a frame the segmenter
    data: null,
    load_average: null,
    device: {
      browser: navigator.userAgent,
      cores: String(navigator.hardwareConcurrency),
      "onnxruntime-web": runtime.env.versions.web,
    },
    runs: rivals.map(({ analyzer, samples }) => toRun(analyzer.bundle, samples)),
  };
}

async function testFrame(bundle: Bundle): Promise<ImageData> {
  const photograph = new Blob([new Uint8Array(await bundle.read(bundle.manifest.reference.image))]);
  const context = surface(SIZE, { alpha: false });
  const [left, top] = [(SIZE.width - FIELD_PX) / 2, (SIZE.height - FIELD_PX) / 2];
  context.drawImage(await createImageBitmap(photograph), left, top, FIELD_PX, FIELD_PX);
  return context.getImageData(0, 0, SIZE.width, SIZE.height);
}

function toRun(bundle: Bundle, samples: Sample[]) {
  const timed = samples.slice(WARM_UPS);
  const frame_ms = spread(timed.map((sample) => sample.frame_ms));
  const stages = Object.keys(timed[0].stage_ms);
  return {
    model: bundle.manifest.name,
    backend: "onnxruntime-web",
    precision: bundle.variant.replace("web-", ""),
    threads: 1,
    size: `${SIZE.width}x${SIZE.height}`,
    model_digest: bundle.digest,
    frames_per_s: Math.round(10_000 / frame_ms.mean) / 10,
    frame_ms,
    stage_ms: Object.fromEntries(stages.map((stage) => [stage, spread(timed.map((each) => each.stage_ms[stage]))])),
    warm_up_ms: spread(samples.slice(0, WARM_UPS).map((sample) => sample.frame_ms)),
    samples,
  };
}

/** Percentiles are by nearest rank. */
function spread(timesMs: number[]) {
  const count = timesMs.length;
  const ordered = [...timesMs].sort((first, second) => first - second);
  const [p50, p95, p99, max] = [50, 95, 99, 100].map((percent) => ordered[Math.ceil((count * percent) / 100) - 1]);
  return { count, mean: ordered.reduce((sum, time) => sum + time) / count, p50, p95, p99, max };
}
