// Captures as one ZIP file: each frame and its masks as PNG, and captures.json. Phones allow one download a tap.

import { strToU8, zipSync } from "fflate";
import { type Frame, masks, type Result } from "../src/index.js";
import { toCanvas } from "./canvas.js";

/** What the operator said. Null is "not said". */
export interface Setup {
  eye: "right" | "left" | null;
  lens: "upright" | "inverted" | null;
}

export interface Shot extends Setup {
  trigger: "auto" | "manual";
  result: Result;
}

export interface Model {
  name: string;
  digest: string;
}

export async function archive(shots: Shot[], model: Model): Promise<Uint8Array<ArrayBuffer>> {
  const entries: Record<string, Uint8Array> = {};
  const captures = [];
  for (const [index, { eye, lens, trigger, result }] of shots.entries()) {
    const files: Record<string, string> = {};
    const add = async (name: string, frame: Frame) => {
      files[name] = `${String(index + 1).padStart(2, "0")}-${eye ?? "unset"}.${name}.png`;
      entries[files[name]] = new Uint8Array(await (await toCanvas(frame).convertToBlob()).arrayBuffer());
    };
    await add("frame", result.frame);
    for (const [name, mask] of Object.entries(masks(result))) {
      const data = new Uint8Array(4 * mask.length);
      const pixels = new Int32Array(data.buffer);
      for (let at = 0; at < mask.length; at++) pixels[at] = -mask[at]; // -1 is white
      await add(name, { data, ...result.size });
    }
    const { litFraction: lit_fraction, discInView: disc_in_view, ...verdict } = result.quality;
    const taken = new Date(1000 * (result.timestampS ?? 0)).toISOString();
    const { field, note } = result;
    captures.push({ eye, lens, trigger, taken, ...verdict, lit_fraction, disc_in_view, field, note, files });
  }
  entries["captures.json"] = strToU8(JSON.stringify({ format_version: 1, model, captures }, null, 2));
  return zipSync(entries, { level: 0 });
}
