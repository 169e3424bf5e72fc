// Where the fundus is in a frame.

import type { Runner } from "./bundle.js";
import { crop, type View } from "./frame.js";
import { type Box, covering, type Field, sizeOf, toInput, whole } from "./geometry.js";
import type { LocatorSettings } from "./manifest.js";
import { padToSquare, resize, roundToEven } from "./resize.js";

export type Locator = Runner<Record<"found" | "box" | "circle" | "off_centre", Float32Array>>;

export interface Place {
  field: Field;
  box: Box;
  offCentre: number;
}

export async function locate(view: View, locator: Locator, settings: LocatorSettings): Promise<Place | null> {
  const place = await look(view, whole(view), locator, settings);
  if (!place || 2 * place.field.radius >= settings.second_look_below * Math.max(view.width, view.height)) return place;
  // A small field is only a few pixels of the thumbnail, too few to place its edge.
  const { x, y, radius } = place.field;
  const reach = settings.second_look_reach * radius;
  return look(view, covering([x - reach, y - reach, x + reach, y + reach], view), locator, settings);
}

async function look(view: View, window: Box, locator: Locator, settings: LocatorSettings): Promise<Place | null> {
  const side = settings.size_px;
  const { width, height } = sizeOf(window);
  const longest = Math.max(width, height);
  const reduced = (length: number) => Math.max(roundToEven((length * side) / longest), 1);
  const size = { width: reduced(width), height: reduced(height) };
  const seen = await locator(padToSquare(resize(crop(view, window), size, settings.max_halvings), side));
  if (seen.found[0] < settings.min_found) return null;
  const [left, top, right, bottom] = seen.box.map((length) => length * side);
  const [column, row, radius] = seen.circle.map((length) => length * side);
  const margin = settings.margin * radius;
  const [x, y] = toInput(window, size, column, row);
  const start = toInput(window, size, left - margin, top - margin);
  const end = toInput(window, size, right + margin, bottom + margin);
  return {
    field: { x, y, radius: Math.max(((radius + margin) * longest) / side, 1) },
    box: covering([...start, ...end], view),
    offCentre: seen.off_centre[0],
  };
}
