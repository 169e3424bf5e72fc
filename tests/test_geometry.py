import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeretina.geometry import Box, Field, Transform

places = st.floats(-500, 900)


@settings(derandomize=True)
@given(st.tuples(places, places, places, places), places, places)
def test_a_box_is_never_empty_and_its_transform_goes_both_ways(edges, x, y):
    box = Box.covering(*edges, (400, 300))
    assert 0 <= box.left < box.right <= 400 and 0 <= box.top < box.bottom <= 300
    transform = Transform(box, (576, 576))
    assert transform.to_input(576, 576) == pytest.approx((box.right, box.bottom))
    assert transform.to_input(*transform.to_network(x, y)) == pytest.approx((x, y), abs=1e-6)


@settings(derandomize=True, deadline=None)
@given(places, places, st.floats(3, 900))
def test_a_filled_field_stays_within_its_circle_and_nearly_fills_it(x, y, radius):
    rows, columns = np.mgrid[10:300, 20:400] + 0.5
    distance, inside = np.hypot(columns - x, rows - y), Field(x, y, radius).fill(Box(20, 10, 400, 300)) > 0
    assert (distance[inside] <= radius + 0.5).all() and inside[distance < radius - 3].all()
