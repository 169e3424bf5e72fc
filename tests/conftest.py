from pathlib import Path

import cv2
import pytest
import skimage.data

import edgeretina

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def retina():
    """The CC0 fundus photograph, as read-only RGB."""
    pixels = cv2.resize(skimage.data.retina(), (1024, 1024), interpolation=cv2.INTER_AREA)
    pixels.flags.writeable = False
    return pixels


@pytest.fixture(scope="session")
def analyzer():
    return edgeretina.Analyzer(backend="onnxruntime", threads=1)


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the research data sets in ../shared/data, which are not part of the repository")
    return SHARED_DATA
