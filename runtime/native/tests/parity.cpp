// parity CASES OUT LAYOUT: answers the cases of tests/clients/conftest.py.
// LAYOUT says how I420 files are laid out for the C API: "planar", or "android" (interleaved, V first).
#include <nlohmann/json.hpp>

#include "capture.h"
#include "files.h"

using namespace edgeretina;
using Json = nlohmann::json;

namespace {

constexpr int PADDING = 24;

// Calls `visit(plane, offset in that plane)` for each byte, in the order of a case's file.
template <class Visit> void each_sample(const er_frame &frame, Visit visit) {
    bool separate = frame.format == ER_YUV_420_888, packed = !separate && frame.format != ER_NV12;
    for (int number = 0; number < (packed ? 1 : 2 + separate); ++number) {
        const er_plane &plane = frame.planes[number];
        int shift = number > 0, columns = separate ? frame.width >> shift : frame.width * (packed ? 4 : 1);
        for (int y = 0; y < frame.height >> shift; ++y)
            for (int x = 0; x < columns; ++x)
                visit(plane, y * plane.row_stride + x * (separate ? plane.pixel_stride : 1));
    }
}

// Rows are padded, but for the last: the sanitizer then sees any read past a plane's end.
er_frame lay_out(const Json &entry, const std::string &layout, std::vector<uint8_t> (&buffers)[3]) {
    er_frame frame{};
    frame.width = entry["width"];
    frame.height = entry["height"];
    frame.rotation = entry["rotation"];
    frame.full_range = entry["full_range"];
    frame.timestamp_s = entry["timestamp_s"];
    auto allocate = [&](int number, int row_bytes, int rows, int pixel_stride) {
        buffers[number].resize((row_bytes + PADDING) * rows - PADDING);
        frame.planes[number] = {buffers[number].data(), buffers[number].size(), row_bytes + PADDING, pixel_stride};
    };
    if (entry["format"] == "RGBA" || entry["format"] == "BGRA") {
        frame.format = entry["format"] == "RGBA" ? ER_RGBA : ER_BGRA;
        allocate(0, 4 * frame.width, frame.height, 4);
        return frame;
    }
    frame.format = entry["format"] == "NV12" ? ER_NV12 : ER_YUV_420_888;
    allocate(0, frame.width, frame.height, 1);
    for (int number : {1, 2})
        allocate(number, frame.width >> (layout == "planar"), frame.height / 2, layout == "planar" ? 1 : 2);
    if (layout == "android") {
        frame.planes[2].size -= 1;
        frame.planes[1] = frame.planes[2];
        frame.planes[1].data += 1;
    }
    return frame;
}

void write_masks(const er_analyzer *analyzer, const er_result &result, const std::string &stem) {
    std::vector<uint8_t> labels(size_t(result.width) * result.height);
    check(er_labels(analyzer, ER_LAST, result.width, result.height, labels.data(), labels.size()));
    for (auto [name, bit] :
         {std::pair{"vessels", ER_VESSEL}, {"arteries", ER_ARTERY}, {"veins", ER_VEIN}, {"disc", ER_DISC}}) {
        std::string mask(labels.begin(), labels.end());
        for (char &label : mask)
            label &= bit;
        if (result.labels & bit)
            write_file(stem + "." + name + ".raw", mask);
    }
}

Json run_clip(er_analyzer *analyzer, const Json &clip, const Path &cases, const Path &out, const std::string &layout) {
    std::string stem = out / std::string(clip["name"]);
    Json answer = {{"best", nullptr}};
    er_result result;
    int64_t first = -1;
    check(er_reset(analyzer));
    for (const Json &entry : clip["frames"]) {
        std::vector<uint8_t> buffers[3];
        er_frame frame = lay_out(entry, layout, buffers);
        std::string pixels = read_file(cases / std::string(entry["file"]));
        const char *next = pixels.data();
        each_sample(frame, [&](const er_plane &plane, int at) { const_cast<uint8_t *>(plane.data)[at] = *next++; });
        check(er_process(analyzer, &frame, &result));
        first = first < 0 ? result.index : first;
        write_masks(analyzer, result, stem + "." + std::to_string(result.index - first));
        answer["frames"].push_back(
            {{"accepted", result.accepted},
             {"score", result.score},
             {"reasons", std::vector<std::string>(result.reasons, result.reasons + result.reason_count)},
             {"guidance", result.guidance},
             {"field", result.field_radius ? Json{result.field_x, result.field_y, result.field_radius} : Json()}});
    }
    if (er_frame best; er_best(analyzer, &best, &result) == ER_OK) {
        std::string pixels;
        each_sample(best, [&](const er_plane &plane, int at) { pixels += char(plane.data[at]); });
        write_file(stem + ".best.raw", pixels);
        answer["best"] = result.index - first;
    }
    return answer;
}

Json run_vector(const Manifest &manifest, const Json &vector) {
    Capture capture(manifest, vector["require_disc"]);
    Json answers, best;
    for (const Json &step : vector["steps"]) {
        if (step["reset"]) {
            capture.reset();
            best = nullptr;
        }
        std::optional<Place> place;
        if (const Json &given = step["place"]; !given.is_null()) {
            const Json &field = given["field"], &box = given["box"];
            place = {{field[0], field[1], field[2]}, {box[0], box[1], box[2], box[3]}, given["off_centre"]};
        }
        place = capture.steady(place, {step["size_wh"][0], step["size_wh"][1]});
        std::optional<Evidence> evidence;
        if (const Json &seen = step["seen"]; !seen.is_null())
            evidence = {*place, seen["score"], 1, seen["disc_in_view"], seen["faults"], seen["pattern"]};
        double timestamp_s = step["timestamp_s"].is_null() ? NAN : double(step["timestamp_s"]);
        Reasons reasons = capture.judge(evidence, timestamp_s, step["dropped"]);
        if (reasons.empty() && capture.consider(*evidence))
            best = answers.size();
        Json box = place ? Json{place->box.left, place->box.top, place->box.right, place->box.bottom} : Json();
        answers.push_back({{"box", box}, {"reasons", reasons}, {"best", best}});
    }
    return answers;
}

} // namespace

int main(int, char **arguments) {
    Path folder = arguments[1], out = arguments[2];
    const Json cases = Json::parse(read_file(folder / "cases.json"));
    auto contents = read_folder(std::string(cases["bundle"]));
    OwnedAnalyzer analyzer = open_bundle(contents, {1, false});
    Manifest manifest = read_manifest({contents.begin(), contents.end()});
    Json answers;
    for (const Json &clip : cases["clips"])
        answers["clips"][std::string(clip["name"])] = run_clip(analyzer.get(), clip, folder, out, arguments[3]);
    for (const Json &vector : cases["vectors"])
        answers["vectors"][std::string(vector["name"])] = run_vector(manifest, vector);
    write_file(out / "results.json", answers.dump());
}
