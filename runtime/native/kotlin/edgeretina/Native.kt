package edgeretina

import java.nio.ByteBuffer

/** The other half of jni.cpp, which finds these members by name: a shrinker has to keep the package. */
internal object Native {
    const val LAST = 0
    const val BEST = 1
    private const val FAILED = 4

    init {
        System.loadLibrary("edgeretina")
    }

    @JvmStatic external fun open(names: Array<ByteArray>, contents: Array<ByteArray>, threads: Int, disc: Boolean): Long

    @JvmStatic external fun process(
        handle: Long, format: Int, width: Int, height: Int, buffers: Array<ByteBuffer>, strides: IntArray,
        rotation: Int, mirrored: Boolean, fullRange: Boolean, timestampS: Double, dropped: Int,
    ): Analysis

    @JvmStatic external fun best(handle: Long): BestFrame?

    @JvmStatic external fun labels(handle: Long, which: Int, width: Int, height: Int, into: ByteArray): Boolean

    @JvmStatic external fun reset(handle: Long)

    @JvmStatic external fun close(handle: Long)

    @JvmStatic fun fail(status: Int, message: ByteArray): Any =
        throw if (status == FAILED) IllegalStateException(String(message)) else IllegalArgumentException(String(message))

    /** [text] is the guidance and then the reasons, with a NUL between them. */
    @JvmStatic fun result(
        index: Long, width: Int, height: Int, score: Float, text: ByteArray, lit: Float, discInView: Boolean,
        x: Double, y: Double, radius: Double, labels: Int,
    ): Analysis {
        val parts = String(text).split('\u0000')
        val field = Field(x, y, radius).takeIf { radius > 0 }
        return Analysis(index, width, height, score, parts.drop(1), parts[0], lit, discInView, field, labels)
    }

    @JvmStatic fun bestFrame(
        analysis: Analysis, pixels: ByteArray, format: Int, width: Int, height: Int,
        rotation: Int, mirrored: Boolean, fullRange: Boolean, timestampS: Double,
    ): BestFrame {
        val pixelFormat = PixelFormat.values().first { it.code == format }
        return BestFrame(analysis, pixels, pixelFormat, width, height, rotation, mirrored, fullRange, timestampS)
    }
}
