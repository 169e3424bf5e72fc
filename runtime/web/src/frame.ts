// A picture as a camera delivers it. Turning, mirroring and cropping only change strides, so they copy nothing.

import { InputError } from "./errors.js";
import { type Box, type Size, sizeOf } from "./geometry.js";

/** An `ImageData` is one. */
export interface Frame extends Size {
  data: Uint8Array | Uint8ClampedArray;
  /** RGBA unless given. */
  format?: "RGBA" | "BGRA" | "RGB" | "BGR";
  /** Bytes from one row to the next, if rows are padded. */
  rowStride?: number;
  /** The clockwise turn, in degrees, that makes the picture upright. `width` and `height` are from before it. */
  rotation?: 0 | 90 | 180 | 270;
  /** After that turn, left and right still have to be swapped. */
  mirrored?: boolean;
}

/** Channel c of pixel (x, y) is `data[start + x * xStep + y * yStep + c * channelStep]`. */
export interface View extends Size {
  data: Uint8Array;
  channels: number;
  start: number;
  xStep: number;
  yStep: number;
  channelStep: number;
}

export function packed(data: Uint8Array, { width, height }: Size, channels: number): View {
  return { data, width, height, channels, start: 0, xStep: channels, yStep: width * channels, channelStep: 1 };
}

/** The frame as upright RGB. */
export function upright(frame: Frame): View {
  const { data, width, height, format = "RGBA", rotation = 0, rowStride = width * format.length } = frame;
  if (!(data instanceof Uint8Array || data instanceof Uint8ClampedArray)) {
    throw new InputError("The frame's data must be a Uint8Array or a Uint8ClampedArray.");
  }
  if (!/^(RGB|BGR)A?$/.test(format)) throw new InputError(`format=${format}: give RGBA, BGRA, RGB or BGR.`);
  if (![0, 90, 180, 270].includes(rotation)) {
    throw new InputError(`rotation=${rotation}: give the clockwise turn in degrees, 0, 90, 180 or 270.`);
  }
  const rowBytes = width * format.length;
  if (![width, height, rowStride].every((value) => Number.isInteger(value) && value > 0) || rowStride < rowBytes) {
    throw new InputError(`No ${format} frame is ${width}×${height} with ${rowStride} bytes a row. Check its size.`);
  }
  if (data.length < rowStride * (height - 1) + rowBytes || data.length > rowStride * height) {
    throw new InputError(
      `A ${width}×${height} ${format} frame has ${rowStride * height} bytes, not ${data.length}. ` +
        "Check its size, format and rowStride.",
    );
  }
  const bytes = new Uint8Array(data.buffer, data.byteOffset, data.length);
  const order = format.startsWith("B") ? { start: 2, channelStep: -1 } : {};
  let view = { ...packed(bytes, frame, 3), xStep: format.length, yStep: rowStride, ...order };
  for (let turned = 0; turned < rotation; turned += 90) {
    view = mirror({ ...view, width: view.height, height: view.width, xStep: view.yStep, yStep: view.xStep });
  }
  return frame.mirrored ? mirror(view) : view;
}

export function crop(view: View, box: Box): View {
  return { ...view, ...sizeOf(box), start: view.start + box[0] * view.xStep + box[1] * view.yStep };
}

/** The same frame, owning its pixels. */
export function copy({ data, width, height, format, rowStride, rotation, mirrored }: Frame): Frame {
  return { data: new Uint8Array(data), width, height, format, rowStride, rotation, mirrored };
}

/** The whole frame as new, upright, opaque RGBA, ready for an `ImageData`. */
export function toRgba(frame: Frame): Size & { data: Uint8ClampedArray<ArrayBuffer> } {
  const { data, width, height, start, xStep, yStep, channelStep } = upright(frame);
  const rgba = new Uint8ClampedArray(width * height * 4).fill(255);
  for (let y = 0, to = 0; y < height; y++) {
    for (let x = 0, from = start + y * yStep; x < width; x++, from += xStep, to += 4) {
      for (let channel = 0; channel < 3; channel++) rgba[to + channel] = data[from + channel * channelStep];
    }
  }
  return { data: rgba, width, height };
}

function mirror(view: View): View {
  return { ...view, start: view.start + (view.width - 1) * view.xStep, xStep: -view.xStep };
}
