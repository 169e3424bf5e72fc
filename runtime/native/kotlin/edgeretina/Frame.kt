package edgeretina

import java.nio.ByteBuffer

enum class PixelFormat(internal val code: Int) { RGBA(1), BGRA(2), NV12(3), YUV_420_888(4) }

/** A direct buffer, read from its position to its limit. Strides are in bytes; a [pixelStride] of 0 is tightly packed. */
class Plane(val buffer: ByteBuffer, val rowStride: Int, val pixelStride: Int = 0)

/**
 * A picture as the camera delivers it, [width] by [height] before the rotation.
 *
 * @property rotation the clockwise turn that makes it upright, as in CameraX's `rotationDegrees`.
 * @property mirrored after that turn, left and right still have to be swapped.
 * @property fullRange the YUV values span 0 to 255, as is usual on Android, and not 16 to 235.
 * @property dropped the frames skipped just before this one.
 */
class Frame(
    val format: PixelFormat,
    val width: Int,
    val height: Int,
    val planes: List<Plane>,
    val rotation: Int = 0,
    val mirrored: Boolean = false,
    val fullRange: Boolean = true,
    val timestampS: Double = Double.NaN,
    val dropped: Int = 0,
)
