"""Where the fundus is in a frame."""

from __future__ import annotations

from dataclasses import dataclass

from edgeretina.backends import Runner
from edgeretina.geometry import Box, Field, Transform
from edgeretina.manifest import LocatorSettings
from edgeretina.media.frame import Frame
from edgeretina.media.resize import pad_to_square


@dataclass(frozen=True)
class Place:
    field: Field
    box: Box  # around the part of the field that is in the picture
    off_centre: float  # in radii: 0 for a whole or evenly cut field, 0.5 when half of it is out of the frame


def locate(frame: Frame, locator: Runner, settings: LocatorSettings) -> Place | None:
    place = _look(frame, Box.whole(frame.size_wh), locator, settings)
    if place and 2 * place.field.radius < settings.second_look_below * max(frame.size_wh):
        # A small field is only a few pixels of the thumbnail, too few to place its edge.
        x, y, reach = place.field.x, place.field.y, settings.second_look_reach * place.field.radius
        return _look(frame, Box.covering(x - reach, y - reach, x + reach, y + reach, frame.size_wh), locator, settings)
    return place


def _look(frame: Frame, window: Box, locator: Runner, settings: LocatorSettings) -> Place | None:
    side, longest = settings.size_px, max(window.size_wh)
    width, height = (max(round(length * side / longest), 1) for length in window.size_wh)
    found = locator(pad_to_square(frame.resized(window, (width, height), settings.max_halvings), side))
    if found["found"].item() < settings.min_found:
        return None
    left, top, right, bottom = (found["box"][0] * side).tolist()
    x, y, radius = (found["circle"][0] * side).tolist()
    margin, thumbnail = settings.margin * radius, Transform(window, (width, height))
    corners = *thumbnail.to_input(left - margin, top - margin), *thumbnail.to_input(right + margin, bottom + margin)
    field = Field(*thumbnail.to_input(x, y), max((radius + margin) * longest / side, 1))
    return Place(field, Box.covering(*corners, frame.size_wh), found["off_centre"].item())
