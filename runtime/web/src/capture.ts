// The capture state machine: what a stream remembers from one frame to the next. Its constants are in the manifest.

import { copy } from "./frame.js";
import { type Evidence, findReasons } from "./gate.js";
import { type Size, square, toInput } from "./geometry.js";
import type { Place } from "./locate.js";
import type { Manifest } from "./manifest.js";
import type { Result } from "./result.js";

export interface Timing {
  /** When the frame was taken. Without it, the manifest's nominal rate is assumed. */
  timestampS?: number | null;
  /** Frames skipped just before this one. */
  dropped?: number;
}

/** Belongs to one stream and one eye. Make a new one for the other eye: no frame in flight can then reach it. */
export class Capture {
  /** The accepted frame with the highest score. It owns its pixels. Set it to null to look for the next best. */
  best: Result | null = null;
  private last: Evidence | null = null;
  private lastTimestampS: number | null = null;
  private leeway = 0;

  constructor(
    private readonly manifest: Pick<Manifest, "gate" | "capture">,
    readonly requireDisc = false,
  ) {}

  /** The last crop for as long as it still fits, so that the locator's jitter does not reach the overlay. */
  steady(place: Place | null, { width, height }: Size): Place | null {
    if (!place || !this.last) return place;
    const held = this.last.place;
    const drift = Math.max(...place.box.map((edge, index) => Math.abs(edge - held.box[index])));
    const inFrame = held.box[2] <= width && held.box[3] <= height;
    return inFrame && drift <= this.manifest.capture.hold_within * 2 * held.field.radius ? held : place;
  }

  /** The reasons to reject. A frame near a limit keeps the verdict of the one before it. */
  judge(evidence: Evidence | null, { timestampS = null, dropped = 0 }: Timing): string[] {
    const { capture, gate } = this.manifest;
    const sinceLastS = timestampS === null || this.lastTimestampS === null ? 0 : timestampS - this.lastTimestampS;
    const elapsedS = sinceLastS > 0 ? sinceLastS : (dropped + 1) / capture.nominal_rate_hz;
    const shift = evidence && this.last ? this.shift(this.last, evidence) : 0;
    const moving = shift > Math.max(capture.min_shift, capture.max_speed * elapsedS);
    const reasons = findReasons(evidence, gate, this.leeway, moving);
    this.leeway = capture.hysteresis * (reasons.every((reason) => reason === "motion") ? 1 : -1);
    this.last = evidence;
    this.lastTimestampS = timestampS;
    return reasons;
  }

  /** Offer a frame that had no reason to be rejected. */
  consider(result: Result): void {
    const eligible = result.quality.discInView || !this.requireDisc;
    if (eligible && (!this.best || result.quality.score > this.best.quality.score)) {
      this.best = { ...result, frame: copy(result.frame) };
    }
  }

  /** In diameters. Follows the vessels, since the flash spots and the rim stay put while the eye turns. */
  private shift(before: Evidence, now: Evidence): number {
    const { search_cells: reach, min_match } = this.manifest.capture;
    const cells = Math.sqrt(now.pattern.length);
    let best = { match: -Infinity, right: 0, down: 0 };
    for (let down = -reach; down <= reach; down++) {
      for (let right = -reach; right <= reach; right++) {
        const match = correlate(before.pattern, now.pattern, cells, right, down);
        if (match > best.match) best = { match, right, down };
      }
    }
    if (best.match < min_match) return 0; // another view altogether, which its own score judges
    const middle = cells / 2;
    const [startX, startY] = toInput(before.place.box, square(cells), middle, middle);
    const [endX, endY] = toInput(now.place.box, square(cells), middle + best.right, middle + best.down);
    return Math.hypot(endX - startX, endY - startY) / (2 * now.place.field.radius);
  }
}

function correlate(before: ArrayLike<number>, now: ArrayLike<number>, cells: number, right: number, down: number) {
  const [width, height] = [cells - Math.abs(right), cells - Math.abs(down)];
  const offset = down * cells + right;
  let sum = 0;
  for (let row = 0; row < height; row++) {
    const start = (row + Math.max(-down, 0)) * cells + Math.max(-right, 0);
    for (let at = start; at < start + width; at++) sum += before[at] * now[at + offset];
  }
  return (sum * cells) / Math.sqrt(width * height); // a long shift leaves less to match
}
