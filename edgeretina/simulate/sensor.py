"""What the camera does to the light: blur, exposure, noise and compression."""

from __future__ import annotations

import cv2
import numpy as np

from edgeretina.arrays import Floats, Pixels
from edgeretina.simulate.scene import Damage

UNCLIPPED_RED = 130  # a mean level that leaves room for the disc
KERNEL_REACH_PX = 5  # a wider blur is worked out on a smaller picture


def blur(image: Pixels, damage: Damage, lens_radius_px: float) -> Pixels:
    radius, smear = damage.defocus * lens_radius_px, np.array(damage.smear_xy) * lens_radius_px
    if radius > 0.5:
        shrink = max(radius / KERNEL_REACH_PX, 1)
        small = cv2.resize(image, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
        reach = np.ceil(radius / shrink)
        disc = (radius / shrink + 0.5 - np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1])).clip(0, 1)
        image = cv2.resize(cv2.filter2D(small, -1, disc / disc.sum()), (image.shape[1], image.shape[0]))
    # Averaging two shifted copies, again and again at half the shift, spreads each pixel evenly along a line.
    while np.hypot(*smear) > 1.5:
        x, y = np.round(smear / 4).astype(int)
        padded = cv2.copyMakeBorder(image, abs(y), abs(y), abs(x), abs(x), cv2.BORDER_REPLICATE)
        ahead, behind = (
            padded[abs(y) + s * y :, abs(x) + s * x :][: image.shape[0], : image.shape[1]] for s in (1, -1)
        )
        image, smear = cv2.addWeighted(ahead, 0.5, behind, 0.5, 0), smear / 2
    return image


def unclip_red(retina: Pixels, mean_rgb: Floats, share: float) -> tuple[Pixels, Floats]:
    """Table-top cameras all but clip red, and a phone does not: its disc is brighter in red as well as in green."""
    mix = np.eye(3)
    mix[0, :2] = 1 - share, share * min(mean_rgb[0] / (mean_rgb[1] + 1), 3)
    mix *= min(UNCLIPPED_RED / (mean_rgb[0] + 1), 1)
    return cv2.transform(retina, mix), (mix @ mean_rgb).astype(np.float32)


def add_noise(image: Pixels, random: np.random.Generator, deviation: float) -> Pixels:
    """Grain of one to two pixels, as it is after a phone's demosaicing."""
    height, width = image.shape[:2]
    grain = random.uniform(1, 2)
    shape = (int(height / grain) + 1, int(width / grain) + 1, 3)
    noise = cv2.resize(np.frombuffer(random.bytes(int(np.prod(shape))), np.uint8).reshape(shape), (width, height))
    weight = deviation / 49  # uniform bytes have this deviation once they are interpolated
    return cv2.addWeighted(image, 1, noise, weight, -127.5 * weight)


def record(image: Pixels, random: np.random.Generator, damage: Damage) -> Pixels:
    if damage.exposure != 1:
        image = cv2.convertScaleAbs(image, alpha=damage.exposure)
    if damage.noise:
        image = add_noise(image, random, damage.noise)
    if damage.jpeg_quality:
        bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
        _, encoded = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, damage.jpeg_quality])
        image = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB))
    return image
