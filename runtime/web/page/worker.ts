// All inference, off the page's thread. The page calls `api` through Comlink.

import { expose, transfer } from "comlink";
import * as runtime from "onnxruntime-web/wasm";
import { Analyzer, type Capture, type Frame, fetchFrom, type Result } from "../src/index.js";
import { benchmark } from "./benchmark.js";
import { surface } from "./canvas.js";
import { paint } from "./overlay.js";

const BURST_S = 2; // auto-capture hands over the best frame of each such stretch

runtime.env.wasm.numThreads = 1; // more would need cross-origin isolation, which a static host may not give
runtime.env.wasm.wasmPaths = { wasm: new URL("runtime.wasm", location.href) };

let analyzer: Analyzer;
let stream: { capture: Capture; burstStartS?: number };
const scratch = surface({ width: 1, height: 1 }, { willReadFrequently: true });

function read(picture: ImageBitmap, inverted: boolean): Frame {
  const { width, height } = picture;
  if (width !== scratch.canvas.width || height !== scratch.canvas.height)
    Object.assign(scratch.canvas, { width, height });
  scratch.drawImage(picture, 0, 0);
  picture.close();
  return { data: scratch.getImageData(0, 0, width, height).data, width, height, rotation: inverted ? 180 : 0 };
}

function endBurst(current: typeof stream): Result | null {
  const { best } = current.capture;
  [current.capture.best, current.burstStartS] = [null, undefined];
  return best;
}

const api = {
  async load() {
    analyzer = await Analyzer.load(runtime, fetchFrom("model/"));
    api.reset();
    return { name: analyzer.bundle.manifest.name, digest: analyzer.bundle.digest };
  },

  reset() {
    stream = { capture: analyzer.capture() };
  },

  /** The best frame of a burst that is cut short, if there is one. */
  endBurst: () => endBurst(stream),

  /** The stream's next frame. `best` is given when a burst ends. */
  async step(picture: ImageBitmap, inverted: boolean, timestampS: number) {
    const current = stream;
    const result = await analyzer.analyze(read(picture, inverted), current.capture, { timestampS });
    let best: Result | null = null;
    if (current.capture.best) {
      current.burstStartS ??= timestampS;
      if (timestampS - current.burstStartS >= BURST_S) best = endBurst(current);
    }
    const { quality, field, box, size } = result;
    const painted = paint(result);
    return transfer({ verdict: { quality, field, box, size }, painted, best }, painted ? [painted] : []);
  },

  /** One frame on its own, whatever the gate makes of it. */
  still: (picture: ImageBitmap, inverted: boolean, timestampS: number) =>
    analyzer.analyze(read(picture, inverted), undefined, { timestampS }),

  benchmark: () => benchmark(runtime),
};

export type Api = typeof api;
expose(api);
