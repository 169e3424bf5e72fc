import io

import cv2
import numpy as np
from hypothesis import given, settings
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

from edgeretina.media.png import encode_mask


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=35)))
def test_other_readers_give_the_mask_back(mask):
    png = encode_mask(mask)
    assert np.array_equal(Image.open(io.BytesIO(png)), mask)
    assert np.array_equal(cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED), mask * 255)
