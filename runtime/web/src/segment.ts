// The segmenter's maps, less those that the picture cannot support.

import type { Runner } from "./bundle.js";
import type { View } from "./frame.js";
import type { Result } from "./result.js";

export type Segmenter = Runner<Record<string, Uint8Array>>;

const GREYSCALE_NOTE = "The picture is greyscale, and arteries are told from veins by colour.";
const GREY_WITHIN = 3; // levels between colours; a grey video's chroma is off by this much after compression
const SAMPLE_STEP_PX = 24;

export async function segment(crop: View, segmenter: Segmenter): Promise<Pick<Result, "probabilities" | "note">> {
  const probabilities = await segmenter(crop.data);
  const { artery, ...colourless } = probabilities;
  return artery && isGrey(crop) ? { probabilities: colourless, note: GREYSCALE_NOTE } : { probabilities, note: null };
}

function isGrey({ data, width, height, xStep, yStep }: View): boolean {
  for (let y = 0; y < height; y += SAMPLE_STEP_PX) {
    for (let x = 0; x < width; x += SAMPLE_STEP_PX) {
      const [red, green, blue] = data.subarray(y * yStep + x * xStep);
      if (Math.max(Math.abs(green - red), Math.abs(blue - red)) > GREY_WITHIN) return false;
    }
  }
  return true;
}
