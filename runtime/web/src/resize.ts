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
  const { start, channels } = view;
  const resized = packed(new Uint8Array(size.width * size.height * channels), size, channels);
  const xTaps = taps(view.width, size.width, view.xStep, resized.xStep);
  const yTaps = taps(view.height, size.height, view.yStep, resized.yStep);
  const [columns, rows] = isTurned ? [yTaps, xTaps] : [xTaps, yTaps];
  const isHalved = channels === 3 && view.width === 2 * size.width && view.height === 2 * size.height;
  const fillRow = isHalved ? halveRow : blendRow;
  for (let row = 0; row < rows.length; row += 4) {
    fillRow(view, start + rows[row], start + rows[row + 1], columns, resized.data, rows[row + 3], rows[row + 2]);
  }
  return resized;
}

/** The hot loop. `| 0` and `imul` spare the engine its overflow checks, and it would not unroll the colours. */
function blendRow(
  { data, channels, channelStep }: View,
  above: number,
  below: number,
  columns: Int32Array,
  out: Uint8Array,
  to: number,
  down: number,
) {
  for (let column = 0; column < columns.length; column += 4) {
    const upper = (above + columns[column]) | 0;
    const lower = (below + columns[column]) | 0;
    const next = (columns[column + 1] - columns[column]) | 0;
    const across = columns[column + 2];
    const at = (to + columns[column + 3]) | 0;
    out[at] = blend(data, upper, lower, next, across, down);
    if (channels === 1) continue;
    out[(at + 1) | 0] = blend(data, (upper + channelStep) | 0, (lower + channelStep) | 0, next, across, down);
    out[(at + 2) | 0] = blend(data, (upper + 2 * channelStep) | 0, (lower + 2 * channelStep) | 0, next, across, down);
  }
}

const blend = (data: Uint8Array, upper: number, lower: number, next: number, across: number, down: number) =>
  (weigh(data[upper], data[(upper + next) | 0], across, (ONE - down) | 0) +
    weigh(data[lower], data[(lower + next) | 0], across, down) +
    2) >>
  2;

/** One row's share of a pixel, in quarter levels. */
const weigh = (left: number, right: number, across: number, share: number) =>
  imul((imul(left, ONE) + imul(right - left, across)) >> 4, share) >> 16;

/** What `blendRow` gives for colours when every weight is a half, in half the time. */
function halveRow(
  { data, channelStep }: View,
  above: number,
  below: number,
  columns: Int32Array,
  out: Uint8Array,
  to: number,
) {
  for (let column = 0; column < columns.length; column += 4) {
    const from = (above + columns[column]) | 0;
    const [next, under] = [(columns[column + 1] - columns[column]) | 0, (below - above) | 0];
    const at = (to + columns[column + 3]) | 0;
    out[at] = mean(data, from, next, under);
    out[(at + 1) | 0] = mean(data, (from + channelStep) | 0, next, under);
    out[(at + 2) | 0] = mean(data, (from + 2 * channelStep) | 0, next, under);
  }
}

const mean = (data: Uint8Array, from: number, next: number, under: number) =>
  (data[from] + data[(from + next) | 0] + data[(from + under) | 0] + data[(from + under + next) | 0] + 2) >> 2;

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
