package edgeretina

/** The bits of a label. An artery or a vein is a vessel too. */
object Label {
    const val VESSEL = 1
    const val ARTERY = 2
    const val VEIN = 4
    const val DISC = 8
}

/** The circle in which the fundus is seen, in the upright frame's pixels. */
data class Field(val x: Double, val y: Double, val radius: Double)

/** What the analyzer says about one frame: `er_result` in edgeretina.h, which explains the fields. */
data class Analysis(
    val index: Long,
    val width: Int,
    val height: Int,
    val score: Float,
    val reasons: List<String>,
    val guidance: String,
    val litFraction: Float,
    val discInView: Boolean,
    val field: Field?,
    val labels: Int,
) {
    val accepted get() = reasons.isEmpty()
}

/** [pixels] are the camera's own, tightly packed and not turned. YUV_420_888 comes as NV21, which `YuvImage` takes. */
class BestFrame internal constructor(
    val analysis: Analysis,
    val pixels: ByteArray,
    val format: PixelFormat,
    val width: Int,
    val height: Int,
    val rotation: Int,
    val mirrored: Boolean,
    val fullRange: Boolean,
    val timestampS: Double,
) {
    /** A byte of [Label] bits for each pixel of the upright frame. */
    var labels = ByteArray(0)
        internal set
}
