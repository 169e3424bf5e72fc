// The torch: off at first, timed while it is on, and never left on unattended.

import { byId, notify } from "./dom.js";

const TIMEOUT_S = 30; // against a forgotten torch; it is no exposure limit

const control = byId<HTMLInputElement>("torch");
const time = byId("torch-time");
let track: MediaStreamTrack | null = null;
let ticker: number | undefined;

export function attachTorch(camera: MediaStreamTrack | null): void {
  track = camera;
  show(false);
  control.disabled = !(camera?.getCapabilities?.() as { torch?: boolean } | undefined)?.torch;
}

async function set(on: boolean): Promise<void> {
  const camera = track;
  show(on);
  try {
    // New constraints replace the old ones, so the size is given again.
    await camera?.applyConstraints({
      ...camera.getConstraints(),
      advanced: [{ torch: on } as MediaTrackConstraintSet],
    });
  } catch (error) {
    show(false);
    if (!on) camera?.stop(); // the one other way to put it out
    notify(`The torch cannot be switched ${on ? "on" : "off, so the camera was stopped"} (${error}).`);
  }
}

function show(on: boolean): void {
  clearInterval(ticker);
  control.checked = on;
  time.textContent = on ? "0 s" : "";
  if (!on) return;
  const since = performance.now();
  ticker = setInterval(() => {
    const seconds = Math.floor((performance.now() - since) / 1000);
    time.textContent = `${seconds} s`;
    if (seconds >= TIMEOUT_S) set(false);
  }, 250);
}

control.onchange = () => set(control.checked);
document.addEventListener("visibilitychange", () => document.hidden && control.checked && set(false));
