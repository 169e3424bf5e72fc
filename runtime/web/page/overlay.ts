// A result drawn over the video. It is painted in the worker, at the network's size, and placed in the page.

import type { Result } from "../src/index.js";
import { surface } from "./canvas.js";

// As bytes in memory, these are the red, green, blue and alpha of the Python overlay's colours.
const [ARTERY, VEIN, VESSEL, DISC] = new Uint32Array(
  Uint8Array.of(255, 24, 40, 255, 20, 110, 255, 255, 0, 255, 220, 255, 255, 235, 60, 255).buffer,
);
const MUTE = "#606060a0"; // red is lost on an orange fundus
const OUTLINE_PX = 3;
const LONGEST_SIDE_PX = 1280;

export type Verdict = Pick<Result, "quality" | "field" | "box" | "size">;

export function paint({ probabilities: { vessels, artery, disc }, thresholds }: Result): ImageBitmap | null {
  if (!vessels) return null;
  const side = Math.sqrt(vessels.length);
  const image = new ImageData(side, side);
  const pixels = new Uint32Array(image.data.buffer);
  const { vessels: minVessel, artery: minArtery, disc: minDisc } = thresholds;
  const around = [-OUTLINE_PX, OUTLINE_PX, -OUTLINE_PX * side, OUTLINE_PX * side];
  const onRim = (at: number) => around.some((step) => disc[at + step] < minDisc);
  for (let at = 0; at < pixels.length; at++) {
    if (disc && disc[at] >= minDisc && onRim(at)) pixels[at] = DISC;
    else if (vessels[at] >= minVessel) pixels[at] = !artery ? VESSEL : artery[at] >= minArtery ? ARTERY : VEIN;
  }
  const context = surface(image);
  context.putImageData(image, 0, 0);
  return context.canvas.transferToImageBitmap();
}

export function draw(canvas: HTMLCanvasElement, { quality, field, box, size }: Verdict, painted: ImageBitmap | null) {
  const scale = Math.min(1, LONGEST_SIDE_PX / Math.max(size.width, size.height));
  canvas.width = Math.round(size.width * scale); // which also clears it
  canvas.height = Math.round(size.height * scale);
  canvas.hidden = !field;
  if (!field) return;
  const context = canvas.getContext("2d") as CanvasRenderingContext2D;
  context.scale(scale, scale);
  context.arc(field.x, field.y, field.radius, 0, 2 * Math.PI);
  if (painted) {
    const [left, top, right, bottom] = box;
    context.save();
    context.clip();
    context.fillStyle = MUTE;
    context.fill();
    context.drawImage(painted, left, top, right - left, bottom - top);
    context.restore();
  }
  context.strokeStyle = quality.accepted ? "#5ae678" : "#ffaa28";
  context.lineWidth = Math.min(size.width, size.height) / 140;
  context.stroke();
}
