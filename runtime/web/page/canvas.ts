// Pixels into and out of canvases, in the page and in the worker.

import { type Frame, type Size, toRgba } from "../src/index.js";

export function surface({ width, height }: Size, settings?: CanvasRenderingContext2DSettings) {
  return new OffscreenCanvas(width, height).getContext("2d", settings) as OffscreenCanvasRenderingContext2D;
}

export function toCanvas(frame: Frame): OffscreenCanvas {
  const { data, width, height } = toRgba(frame);
  const context = surface({ width, height });
  context.putImageData(new ImageData(data, width, height), 0, 0);
  return context.canvas;
}
