// Whether a frame is worth segmenting and, if not, what the operator should do.

import type { Runner } from "./bundle.js";
import type { View } from "./frame.js";
import { square } from "./geometry.js";
import type { Place } from "./locate.js";
import type { GateSettings } from "./manifest.js";
import { resize } from "./resize.js";
import type { Quality } from "./result.js";

export type Gate = Runner<Record<"score" | "fundus" | "disc" | "lit" | "faults" | "pattern", Float32Array>>;

/** What the locator and the gate saw in a frame that has a fundus. */
export interface Evidence {
  place: Place;
  score: number;
  litFraction: number;
  discInView: boolean;
  /** In the order of the manifest's `gate.faults`. */
  faults: ArrayLike<number>;
  /** A coarse, square map of the vessels in `place.box`. */
  pattern: ArrayLike<number>;
}

/** Null if, at this closer look, what the locator found is no fundus. */
export async function inspect(crop: View, place: Place, gate: Gate, settings: GateSettings): Promise<Evidence | null> {
  const { fundus, score, lit, disc, faults, pattern } = await gate(resize(crop, square(settings.size_px)).data);
  if (fundus[0] < settings.min_fundus) return null;
  return { place, score: score[0], litFraction: lit[0], discInView: disc[0] >= settings.min_disc, faults, pattern };
}

/** Why to reject, in the order in which to mend things. `leeway` eases each limit by that share of it. */
export function findReasons(evidence: Evidence | null, settings: GateSettings, leeway: number, moving: boolean) {
  if (!evidence) return ["no_fundus"];
  const reasons: string[] = [];
  if (evidence.place.offCentre > settings.max_off_centre * (1 + leeway)) reasons.push("off_frame");
  if (2 * evidence.place.field.radius < settings.min_diameter_px * (1 - leeway)) reasons.push("too_small");
  if (moving) reasons.push("motion");
  if (evidence.score < settings.min_score * (1 - leeway)) {
    const faults = settings.faults
      .map((name, index) => ({ name, probability: evidence.faults[index] }))
      .sort((first, second) => second.probability - first.probability)
      .filter(({ probability }, rank) => rank === 0 || probability >= settings.min_fault);
    reasons.push(...faults.map(({ name }) => name));
  }
  return reasons;
}

/** With the gate off there are no reasons to reject, but the guidance still holds. */
export function toQuality(
  evidence: Evidence | null,
  reasons: string[],
  settings: GateSettings,
  enforced: boolean,
): Quality {
  return {
    accepted: !enforced || !reasons.length,
    score: evidence?.score ?? 0,
    reasons: enforced ? reasons : [],
    guidance: settings.guidance[reasons[0] ?? "accepted"],
    litFraction: evidence?.litFraction ?? 0,
    discInView: evidence?.discInView ?? false,
  };
}
