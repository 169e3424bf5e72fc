// The frames that were kept. They live in memory only, so leaving with unsaved ones asks first.

import { archive, type Model, type Shot } from "./archive.js";
import { toCanvas } from "./canvas.js";
import { byId, download, notify } from "./dom.js";

const AUTO_PER_EYE = 3;
const MAX_MANUAL = 18; // a 1080p capture holds 9 MB
const THUMBNAIL_PX = 480;

interface Kept extends Shot {
  thumbnail: string;
  saved: boolean;
}

let shots: Kept[] = [];
const hasUnsaved = () => shots.some((shot) => !shot.saved);
const score = (shot: Shot) => shot.result.quality.score;

/** An automatic capture may push out a worse one of the same eye. A manual one is never pushed out. */
export function keep(shot: Shot): void {
  const alike = shots.filter(({ trigger }) => trigger === shot.trigger);
  if (shot.trigger === "manual" && alike.length >= MAX_MANUAL) {
    notify("The gallery is full, so this frame was not kept. Save the captures, then remove some.");
    return;
  }
  const rivals = alike.filter(({ eye }) => eye === shot.eye).sort((first, second) => score(first) - score(second));
  const worst = shot.trigger === "auto" && rivals.length >= AUTO_PER_EYE ? rivals[0] : null;
  if (worst && score(worst) >= score(shot)) return;
  show([...shots.filter((other) => other !== worst), { ...shot, thumbnail: thumbnail(shot), saved: false }]);
  byId("open-gallery").animate({ scale: [1.25, 1] }, 300);
}

export async function saveAll(model: Model): Promise<void> {
  const saving = shots;
  const stamp = new Date().toISOString().replace(/[-:]|\.\d+/g, "");
  download(`captures-${stamp}.zip`, await archive(saving, model));
  for (const shot of saving) shot.saved = true;
}

/** False if the operator would rather keep unsaved captures. */
export function clear(): boolean {
  if (hasUnsaved() && !confirm("Some captures are not saved. Discard them?")) return false;
  show([]);
  return true;
}

function show(kept: Kept[]): void {
  shots = kept;
  const newest = shots.at(-1);
  byId("shots").replaceChildren(...shots.map(card));
  byId("count").textContent = String(shots.length);
  byId("open-gallery").style.backgroundImage = newest ? `url(${newest.thumbnail})` : "";
  byId("open-gallery").classList.toggle("filled", Boolean(newest));
  byId<HTMLButtonElement>("save").disabled = !newest;
}

function card(shot: Kept): HTMLLIElement {
  const { accepted, reasons } = shot.result.quality;
  const eye = shot.eye ? { right: "Right eye", left: "Left eye" }[shot.eye] : "Eye not set";
  const verdict = accepted ? `Quality ${score(shot).toFixed(2)}` : `No masks: ${reasons[0].replace("_", " ")}`;
  const picture = Object.assign(new Image(), { src: shot.thumbnail, alt: eye });
  const remove = Object.assign(document.createElement("button"), { textContent: "×", ariaLabel: "Remove" });
  remove.onclick = () => show(shots.filter((other) => other !== shot));
  const item = document.createElement("li");
  item.append(picture, `${eye} · ${shot.trigger}\n${verdict}`, remove);
  return item;
}

function thumbnail({ result: { frame, box } }: Shot): string {
  const [left, top, right, bottom] = box;
  const side = Math.max(right - left, bottom - top);
  const canvas = Object.assign(document.createElement("canvas"), { width: THUMBNAIL_PX, height: THUMBNAIL_PX });
  const [x, y] = [(left + right - side) / 2, (top + bottom - side) / 2];
  canvas.getContext("2d")?.drawImage(toCanvas(frame), x, y, side, side, 0, 0, THUMBNAIL_PX, THUMBNAIL_PX);
  return canvas.toDataURL("image/jpeg");
}

addEventListener("beforeunload", (event) => hasUnsaved() && event.preventDefault());
show([]);
