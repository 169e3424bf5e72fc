// What the operator is told about the newest frame, and for how long.

import { byId } from "./dom.js";
import { draw, type Verdict } from "./overlay.js";

const OVERLAY_LIFE_MS = 1000; // from when its frame was taken
const ADVICE_LIFE_MS = 3000; // from when it was shown, so that a slow device still guides
const RATE_OVER_FRAMES = 10;

const overlay = byId<HTMLCanvasElement>("overlay");
let timers: number[] = [];
let shownMs: number[] = [];

export function showVerdict(verdict: Verdict, painted: ImageBitmap | null, takenMs: number): void {
  const now = performance.now();
  const ageMs = now - takenMs;
  shownMs = [...shownMs.slice(-RATE_OVER_FRAMES), now];
  const rate = (1000 * (shownMs.length - 1)) / (now - shownMs[0] || 1);
  tell(verdict.quality.guidance, verdict.quality.accepted, verdict.quality.score);
  byId("speed").textContent = `${rate.toFixed(rate < 10 ? 1 : 0)} frames/s · ${ageMs.toFixed(0)} ms`;
  draw(overlay, verdict, painted);
  timers.forEach(clearTimeout);
  timers = [setTimeout(hideOverlay, OVERLAY_LIFE_MS - ageMs), setTimeout(showWaiting, ADVICE_LIFE_MS)];
}

export function showWaiting(): void {
  hideOverlay();
  shownMs = [];
  tell("Waiting for a picture…", false, null);
  byId("speed").textContent = "";
}

/** It stays, unlike a notice, which can be dismissed or replaced by the camera's. */
export function showFailure(): void {
  tell("The model could not be loaded.", false, null);
}

export function hideOverlay(): void {
  overlay.hidden = true;
}

function tell(text: string, good: boolean, score: number | null): void {
  const guidance = byId("guidance");
  if (guidance.textContent !== text) guidance.textContent = text; // or a screen reader repeats it
  guidance.classList.toggle("good", good);
  // A meter takes its colour from which side of these its value is on.
  const limit = good ? 0 : 1;
  Object.assign(byId("quality"), { value: Math.min(score ?? 0, 0.999), low: limit, high: limit });
  byId("score").textContent = score?.toFixed(2) ?? "–";
}
