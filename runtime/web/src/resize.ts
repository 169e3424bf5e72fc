// The `bilinear-halving` kernel. It rounds as OpenCV does, since an INT8 network can turn one level into another crop.

import { packed, type View } from "./frame.js";
import { clamp, type Size } from "./geometry.js";

const ONE = 2048; // a weight of 1 in fixed point
const { imul } = Math;

/** A new, packed picture. */
export function resize(
  view: View,
  size: Size,
  maxHalvings = 8,
  isTurned = Math.abs(view.xStep) > Math.abs(view.yStep),
): View {
  const doubled = (side: number, target: number) => (side > 2 * target ? 2 * target : target);
  const step = { width: doubled(view.width, size.width), height: doubled(view.height, size.height) };
  const inOneStep = !maxHalvings || (step.width === size.width && step.height === size.height);
  const source = inOneStep ? view : resize(view, step, maxHalvings - 1, isTurned);
  return bilinear(source, size, isTurned);
}

/** Packed RGB, with black to the right and below. */
export function padToSquare({ data, height, yStep }: View, side: number): Uint8Array {
  const padded = new Uint8Array(side * side * 3);
  for (let y = 0; y < height; y++) padded.set(data.subarray(y * yStep, (y + 1) * yStep), y * side * 3);
  return padded;
}

/** Walks the pixels as they are stored, so that a turned frame is read in order and rounds as it does in Python. */
function bilinear(view: View, size: Size, isTurned: boolean): View {
  const { data, start, channels, channelStep } = view;
  const resized = packed(new Uint8Array(size.width * size.height * channels), size, channels);
  const xTaps = taps(view.width, size.width, view.xStep, resized.xStep);
  const yTaps = taps(view.height, size.height, view.yStep, resized.yStep);
  const [columns, rows] = isTurned ? [yTaps, xTaps] : [xTaps, yTaps];
  for (let row = 0; row < rows.length; row += 4) {
    for (let channel = 0; channel < channels; channel++) {
      const from = start + channel * channelStep;
      blendRow(
        data,
        from + rows[row],
        from + rows[row + 1],
        rows[row + 2],
        columns,
        resized.data,
        rows[row + 3] + channel,
      );
    }
  }
  return resized;
}

/** The hot loop. `| 0` and `imul` spare the engine its overflow checks. */
function blendRow(
  data: Uint8Array,
  above: number,
  below: number,
  down: number,
  columns: Int32Array,
  out: Uint8Array,
  to: number,
) {
  const up = ONE - down;
  for (let column = 0; column < columns.length; column += 4) {
    const left = columns[column];
    const right = columns[column + 1];
    const across = columns[column + 2];
    const back = (ONE - across) | 0;
    const upper = (imul(data[(above + left) | 0], back) + imul(data[(above + right) | 0], across)) >> 4;
    const lower = (imul(data[(below + left) | 0], back) + imul(data[(below + right) | 0], across)) >> 4;
    out[(to + columns[column + 3]) | 0] = ((imul(upper, up) >> 16) + (imul(lower, down) >> 16) + 2) >> 2;
  }
}

/** For each place along an axis: the offsets of its two neighbours, the weight of the second, and its own offset. */
function taps(length: number, target: number, step: number, targetStep: number): Int32Array {
  const stored = (index: number, count: number) => clamp(step < 0 ? count - 1 - index : index, 0, count - 1);
  const table = new Int32Array(4 * target);
  for (let index = 0; index < target; index++) {
    const position = Math.fround((index + 0.5) * (length / target) - 0.5);
    const before = Math.floor(position);
    table[4 * index] = stored(before, length) * step;
    table[4 * index + 1] = stored(before + 1, length) * step;
    table[4 * index + 2] = roundToEven((position - before) * ONE);
    table[4 * index + 3] = stored(index, target) * targetStep;
  }
  return table;
}

/** Halves go to the even neighbour, as in Python and OpenCV. */
export function roundToEven(value: number): number {
  return value % 1 === 0.5 ? 2 * Math.round(value / 2) : Math.round(value);
}
