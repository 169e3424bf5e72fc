// Where frames come from: the rear camera, or a video file in its place.

import { byId, notify } from "./dom.js";
import { attachTorch } from "./torch.js";

// Without `resizeMode`, a browser may cut a camera's picture down to the size that was asked for.
const CAMERA = { facingMode: "environment", resizeMode: "none", width: { ideal: 1920 }, height: { ideal: 1080 } };
const FAULTS: Record<string, string> = {
  NotAllowedError: "The camera is blocked. Allow it in the browser’s site settings.",
  NotFoundError: "No camera was found.",
  NotReadableError: "The camera is busy. Close the other app that uses it.",
};
const REMEDY = "Under More, try the camera again or use a video file.";

export const video = byId<HTMLVideoElement>("video");
let stream: MediaStream | undefined;
let turn = 0; // a camera that opens after another source was chosen must not take over

export async function useCamera(): Promise<void> {
  const mine = release();
  if (!isSecureContext) return notify(`Browsers give the camera only to HTTPS pages and to localhost. ${REMEDY}`);
  try {
    const opened = await navigator.mediaDevices.getUserMedia({ video: CAMERA });
    const [track] = opened.getVideoTracks();
    if (mine !== turn) return track.stop();
    track.onended = () => {
      release();
      notify(`The camera has stopped. ${REMEDY}`);
    };
    video.srcObject = stream = opened;
    await video.play();
    attachTorch(track);
  } catch (error) {
    if (mine === turn) notify(`${FAULTS[(error as Error).name] ?? `The camera cannot start (${error}).`} ${REMEDY}`);
  }
}

export async function useFile(file: File): Promise<void> {
  const mine = release();
  video.src = URL.createObjectURL(file);
  try {
    await video.play();
  } catch {
    if (mine === turn) notify(`This browser cannot play ${file.name}. Try an MP4 or WebM video.`);
  }
}

function release(): number {
  attachTorch(null);
  for (const track of stream?.getTracks() ?? []) track.stop();
  URL.revokeObjectURL(video.src);
  video.removeAttribute("src");
  video.srcObject = null;
  notify("");
  return ++turn;
}
