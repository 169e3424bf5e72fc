package edgeretina

/**
 * Gates and segments one stream of frames. Any thread may call it; the calls take turns.
 *
 * A bad frame or bundle throws [IllegalArgumentException], and a failure in ONNX Runtime [IllegalStateException].
 *
 * @param files by name: `manifest.json` and the three graphs of one variant.
 * @param threads for the segmenter; 0 leaves it to ONNX Runtime.
 * @param requireDisc only a frame that shows the disc can be the best.
 */
class Analyzer(files: Map<String, ByteArray>, threads: Int = 0, requireDisc: Boolean = false) : AutoCloseable {
    private var handle =
        Native.open(files.keys.map(String::toByteArray).toTypedArray(), files.values.toTypedArray(), threads, requireDisc)
    private val openHandle get() = handle.also { check(it != 0L) { "This analyzer is closed. Make a new one." } }

    /** The frame's buffers are free again when this returns. */
    @Synchronized
    fun process(frame: Frame): Analysis = with(frame) {
        require(planes.all { it.buffer.isDirect }) { "A plane is on the Java heap. Use ByteBuffer.allocateDirect." }
        val buffers = planes.map { it.buffer.slice() }.toTypedArray()
        val strides = planes.flatMap { listOf(it.rowStride, it.pixelStride) }.toIntArray()
        Native.process(
            openHandle, format.code, width, height, buffers, strides, rotation, mirrored, fullRange, timestampS, dropped,
        )
    }

    /** Fills [into] with [Label] bits for the last frame, upright and at this size. False if there is no frame yet. */
    @Synchronized
    fun labels(width: Int, height: Int, into: ByteArray): Boolean =
        Native.labels(openHandle, Native.LAST, width, height, into)

    /** A copy of the accepted frame with the highest score, with its labels. */
    @Synchronized
    fun best(): BestFrame? = Native.best(openHandle)?.apply {
        labels = ByteArray(width * height)
        Native.labels(handle, Native.BEST, analysis.width, analysis.height, labels)
    }

    /** Forgets every frame, the best included. Call it between eyes. */
    @Synchronized
    fun reset() = Native.reset(openHandle)

    @Synchronized
    override fun close() {
        Native.close(handle)
        handle = 0
    }
}
