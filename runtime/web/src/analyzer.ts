// The road that every frame takes: locate, gate, segment.

import type { InferenceSession } from "onnxruntime-common";
import { Bundle, type Reader, type Runtime, variantsFor } from "./bundle.js";
import { Capture, type Timing } from "./capture.js";
import { crop, type Frame, upright } from "./frame.js";
import { type Gate, inspect, toQuality } from "./gate.js";
import { type Box, square, whole } from "./geometry.js";
import { type Locator, locate } from "./locate.js";
import { resize } from "./resize.js";
import type { Result } from "./result.js";
import { type Segmenter, segment } from "./segment.js";

export interface Options {
  /** False accepts and segments every frame, and takes the whole of one that shows no fundus. */
  gate?: boolean;
  /** The graphs to run, such as "int8", in place of those that are fastest on the runtime. */
  variant?: string;
  session?: InferenceSession.SessionOptions;
}

/** Loads a model once. It keeps nothing about any frame, so several streams can share it. */
export class Analyzer {
  private queue: Promise<unknown> = Promise.resolve();

  private constructor(
    readonly bundle: Bundle,
    private readonly enforced: boolean,
    private readonly locator: Locator,
    private readonly gate: Gate,
    private readonly segmenter: Segmenter,
  ) {}

  static async load(runtime: Runtime, reader: Reader, options: Options = {}): Promise<Analyzer> {
    const { gate = true, variant, session } = options;
    const bundle = await Bundle.open(reader, variant ? [variant] : variantsFor(runtime));
    try {
      return new Analyzer(
        bundle,
        gate,
        await bundle.runner("locator", runtime, session),
        await bundle.runner("gate", runtime, session),
        await bundle.runner("segmenter", runtime, session),
      );
    } catch (error) {
      await bundle.release();
      if (variant || bundle.variant !== "web-int8") throw error;
      // An app may ship the plain graphs alone, which are slower but give the same answers.
      return Analyzer.load(runtime, reader, { ...options, variant: "int8" }).catch(() => Promise.reject(error));
    }
  }

  /** A stream's memory. Pass it to `analyze` with each frame, and read its `best`. */
  capture(requireDisc = false): Capture {
    return new Capture(this.bundle.manifest, requireDisc);
  }

  /** Calls take turns. The frame's pixels must not change until the promise settles. */
  analyze(frame: Frame, capture = this.capture(), timing: Timing = {}): Promise<Result> {
    const result = this.queue.then(() => this.process(frame, capture, timing));
    this.queue = result.catch(() => {});
    return result;
  }

  /** Finishes the frames in flight and frees the graphs. */
  async close(): Promise<void> {
    await this.queue;
    await this.bundle.release();
  }

  private async process(frame: Frame, capture: Capture, timing: Timing): Promise<Result> {
    const { manifest } = this.bundle;
    const { stageMs, lap } = stopwatch();
    const view = upright(frame);
    const cut = (box: Box) => resize(crop(view, box), square(manifest.segmenter.size_px));

    const place = capture.steady(await locate(view, this.locator, manifest.locator), view);
    lap("locate");
    const close = place && cut(place.box);
    if (close) lap("crop");
    const evidence = close && (await inspect(close, place, this.gate, manifest.gate));
    const reasons = capture.judge(evidence, timing);
    const quality = toQuality(evidence, reasons, manifest.gate, this.enforced);
    lap("gate");

    const result: Result = {
      quality,
      field: evidence?.place.field ?? null,
      box: evidence?.place.box ?? whole(view),
      size: { width: view.width, height: view.height },
      probabilities: {},
      thresholds: manifest.segmenter.thresholds,
      stageMs,
      frame,
      timestampS: timing.timestampS ?? null,
      note: null,
    };
    if (quality.accepted) {
      Object.assign(result, await segment(evidence ? close : cut(result.box), this.segmenter));
      lap("segment");
    }
    if (!reasons.length) capture.consider(result);
    return result;
  }
}

function stopwatch() {
  const stageMs: Record<string, number> = {};
  let last = performance.now();
  const lap = (stage: string) => {
    const now = performance.now();
    stageMs[stage] = now - last;
    last = now;
  };
  return { stageMs, lap };
}
