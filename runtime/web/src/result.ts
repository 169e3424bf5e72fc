// What the analyzer says about one frame. A result is plain data, so it can be posted from a worker.

import { type Frame, packed } from "./frame.js";
import { type Box, type Field, type Size, sizeOf, square } from "./geometry.js";
import { resize } from "./resize.js";

export interface Quality {
  accepted: boolean;
  /** From 0 to 1: how far the segmentation can be trusted. */
  score: number;
  /** Why the frame was rejected, the weightiest first. */
  reasons: string[];
  /** One instruction for the operator. */
  guidance: string;
  /** The share of the field that is lit retina. */
  litFraction: number;
  discInView: boolean;
}

export interface Result {
  quality: Quality;
  /** In the upright frame's pixels; null if no fundus was found. */
  field: Field | null;
  /** The part of the upright frame that `probabilities` cover. */
  box: Box;
  /** The upright frame's size, which is also that of the masks. */
  size: Size;
  /** By output: a square map from 0 to 255, at the network's size. Empty if the frame was rejected. */
  probabilities: Record<string, Uint8Array>;
  /** By output: the lowest level that is in the mask. */
  thresholds: Record<string, number>;
  stageMs: Record<string, number>;
  /** The frame that was judged: the caller's own, except in `capture.best`. */
  frame: Frame;
  timestampS: number | null;
  /** Why an accepted frame lacks an output that the model has. */
  note: string | null;
}

/** A byte a pixel, 0 or 1. A mask is absent if the frame was rejected, or the model lacks it. */
export type Masks = Partial<Record<"vessels" | "arteries" | "veins" | "disc", Uint8Array>>;

/** At the upright frame's size. A live overlay is cheaper to draw from `probabilities`. */
export function masks(result: Result): Masks {
  const [vessels, artery, disc] = ["vessels", "artery", "disc"].map((name) => mask(result, name));
  const kinds = vessels &&
    artery && {
      arteries: vessels.map((vessel, at) => vessel & artery[at]),
      veins: vessels.map((vessel, at) => vessel & ~artery[at]),
    };
  return { ...(vessels && { vessels }), ...kinds, ...(disc && { disc }) };
}

function mask({ probabilities, thresholds, box, field, size }: Result, name: string): Uint8Array | undefined {
  const map = probabilities[name];
  if (!map) return undefined;
  const levels = resize(packed(map, square(Math.sqrt(map.length)), 1), sizeOf(box)).data;
  const [left, top, right, bottom] = box;
  const threshold = thresholds[name];
  const found = new Uint8Array(size.width * size.height);
  for (let y = top, from = 0; y < bottom; y++) {
    for (let x = left; x < right; x++, from++) {
      if (levels[from] >= threshold && (!field || Math.hypot(x + 0.5 - field.x, y + 0.5 - field.y) <= field.radius)) {
        found[y * size.width + x] = 1;
      }
    }
  }
  return found;
}
