// CASES OUT: answers the I420 clips of tests/clients/conftest.py through the binding, and checks its errors.
import com.google.gson.GsonBuilder
import com.google.gson.JsonObject
import com.google.gson.JsonParser
import edgeretina.Analyzer
import edgeretina.Frame
import edgeretina.Label
import edgeretina.PixelFormat
import edgeretina.Plane
import java.io.File
import java.nio.ByteBuffer

val MASKS = mapOf("vessels" to Label.VESSEL, "arteries" to Label.ARTERY, "veins" to Label.VEIN, "disc" to Label.DISC)

/** As CameraX commonly has it: U and V are views, one byte apart, of the same interleaved buffer. */
fun cameraFrame(entry: JsonObject, i420: ByteArray): Frame {
    val (width, height, rotation) = listOf("width", "height", "rotation").map { entry[it].asInt }
    val area = width * height
    val luma = ByteBuffer.allocateDirect(area).put(i420, 0, area).flip()
    val chroma = ByteBuffer.allocateDirect(area / 2)
    for (at in area until area * 5 / 4) chroma.put(i420[at + area / 4]).put(i420[at])
    val (u, v) = listOf(1, 0).map { Plane(chroma.duplicate().position(it).limit(area / 2 - 1 + it), width, 2) }
    return Frame(
        PixelFormat.YUV_420_888, width, height, listOf(Plane(luma, width, 1), u, v), rotation,
        fullRange = entry["full_range"].asBoolean, timestampS = entry["timestamp_s"].asDouble,
    )
}

fun i420(nv21: ByteArray): ByteArray {
    val area = nv21.size * 2 / 3
    val (u, v) = listOf(1, 0).map { first -> ByteArray(area / 4) { nv21[area + 2 * it + first] } }
    return nv21.copyOf(area) + u + v
}

fun runClip(analyzer: Analyzer, clip: JsonObject, cases: File, stem: String): Map<String, Any?> {
    analyzer.reset()
    val (analyses, labels) = clip["frames"].asJsonArray.map { it.asJsonObject }.mapIndexed { index, entry ->
        val analysis = analyzer.process(cameraFrame(entry, cases.resolve(entry["file"].asString).readBytes()))
        val labels = ByteArray(analysis.width * analysis.height)
        check(analyzer.labels(analysis.width, analysis.height, labels))
        for ((name, bit) in MASKS.filterValues { analysis.labels and it != 0 }) {
            File("$stem.$index.$name.raw").writeBytes(ByteArray(labels.size) { (labels[it].toInt() and bit).toByte() })
        }
        analysis to labels
    }.unzip()
    val best = analyzer.best()?.let { best ->
        File("$stem.best.raw").writeBytes(i420(best.pixels))
        analyses.indexOf(best.analysis).also { check(best.labels.contentEquals(labels[it])) }
    }
    val frames = analyses.map {
        val field = it.field?.run { listOf(x, y, radius) }
        mapOf("accepted" to it.accepted, "score" to it.score, "reasons" to it.reasons, "guidance" to it.guidance, "field" to field)
    }
    return mapOf("frames" to frames, "best" to best)
}

inline fun <reified Expected> fails(words: String, call: () -> Any) {
    val error = runCatching(call).exceptionOrNull()
    check(error is Expected && words in "$error") { "expected \"$words\", and got $error" }
}

fun checkErrors(files: Map<String, ByteArray>) {
    fun rgba(buffer: ByteBuffer) = Frame(PixelFormat.RGBA, 2, 2, listOf(Plane(buffer, 8)))
    fails<IllegalArgumentException>("manifest.json") { Analyzer(files - "manifest.json") }

    val manifest = JsonParser.parseString(String(files.getValue("manifest.json"))).asJsonObject
    val translated = "Alinéez 👁"
    manifest.getAsJsonObject("gate").getAsJsonObject("guidance").addProperty("no_fundus", translated)
    val analyzer = Analyzer(files + ("manifest.json" to manifest.toString().toByteArray()), threads = 1)
    check(analyzer.best() == null && !analyzer.labels(1, 1, ByteArray(1)))
    check(analyzer.process(rgba(ByteBuffer.allocateDirect(16))).guidance == translated)
    fails<IllegalArgumentException>("allocateDirect") { analyzer.process(rgba(ByteBuffer.allocate(16))) }
    fails<IllegalArgumentException>("needs 16") { analyzer.process(rgba(ByteBuffer.allocateDirect(16).position(1))) }
    fails<IllegalArgumentException>("NULL") { analyzer.process(Frame(PixelFormat.NV12, 2, 2, listOf())) }
    fails<IllegalArgumentException>("3 bytes") { analyzer.labels(2, 2, ByteArray(3)) }
    repeat(2) { analyzer.close() }
    fails<IllegalStateException>("closed") { analyzer.reset() }
}

fun main(arguments: Array<String>) {
    val (folder, out) = arguments.map(::File)
    val cases = JsonParser.parseString(folder.resolve("cases.json").readText()).asJsonObject
    val files = File(cases["bundle"].asString).listFiles()!!.associate { it.name to it.readBytes() }
    checkErrors(files)
    val clips = Analyzer(files, threads = 1).use { analyzer ->
        cases["clips"].asJsonArray.map { it.asJsonObject }.associate {
            it["name"].asString to runClip(analyzer, it, folder, "$out/${it["name"].asString}")
        }
    }
    out.resolve("results.json").writeText(GsonBuilder().serializeNulls().create().toJson(mapOf("clips" to clips)))
}
