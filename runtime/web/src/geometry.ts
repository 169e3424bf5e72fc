// Places in an upright frame. Coordinates are continuous: pixel (column, row) covers [column, column + 1) and so on.

export interface Size {
  width: number;
  height: number;
}

/** Whole pixels; `right` and `bottom` are exclusive. */
export type Box = readonly [left: number, top: number, right: number, bottom: number];

/** The circle in which the fundus is seen. It may reach past the frame's edges. */
export interface Field {
  x: number;
  y: number;
  radius: number;
}

export const square = (side: number): Size => ({ width: side, height: side });
export const whole = ({ width, height }: Size): Box => [0, 0, width, height];
export const sizeOf = ([left, top, right, bottom]: Box): Size => ({ width: right - left, height: bottom - top });
export const clamp = (value: number, low: number, high: number) => Math.min(Math.max(value, low), high);

/** The pixels of a frame that these edges touch; never empty. */
export function covering([left, top, right, bottom]: Box, { width, height }: Size): Box {
  const x = clamp(Math.floor(left), 0, width - 1);
  const y = clamp(Math.floor(top), 0, height - 1);
  return [x, y, clamp(Math.ceil(right), x + 1, width), clamp(Math.ceil(bottom), y + 1, height)];
}

/** Where a point lies in the frame, given in a picture of `size` that was made from `box`. */
export function toInput(box: Box, size: Size, x: number, y: number): [x: number, y: number] {
  const { width, height } = sizeOf(box);
  return [box[0] + x * (width / size.width), box[1] + y * (height / size.height)];
}
