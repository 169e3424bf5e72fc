#include "manifest.h"

#include <nlohmann/json.hpp>

#include "error.h"
#include "resize.h"

namespace edgeretina {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LocatorSettings, size_px, max_halvings, min_found, second_look_below,
                                   second_look_reach, margin)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GateSettings, size_px, min_score, min_fundus, min_fault, min_disc, min_diameter_px,
                                   max_off_centre, faults, guidance)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SegmenterSettings, size_px, thresholds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CaptureSettings, search_cells, hold_within, hysteresis, min_match, min_shift,
                                   max_speed, nominal_rate_hz)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Manifest, name, locator, gate, segmenter, capture)

namespace {

constexpr int FORMAT_VERSION = 1;

void require_between(const char *key, int value, int low, int high) {
    require(low <= value && value <= high, ER_BAD_BUNDLE, "manifest.json has ", key, " = ", value, ", outside ", low,
            " to ", high, ". Export the bundle again.");
}

// Those that decide how much memory is used, or where it is read.
void check_limits(const Manifest &manifest) {
    for (int side : {manifest.locator.size_px, manifest.gate.size_px, manifest.segmenter.size_px})
        require_between("size_px", side, 32, 4096);
    require_between("max_halvings", manifest.locator.max_halvings, 0, ALL_HALVINGS);
    require_between("search_cells", manifest.capture.search_cells, 1, 32);
    std::vector<std::string> reasons = manifest.gate.faults;
    require(!reasons.empty(), ER_BAD_BUNDLE, "manifest.json names no faults. Export the bundle again.");
    reasons.insert(reasons.end(), {"accepted", "no_fundus", "too_small", "off_frame", "motion"});
    for (const auto &reason : reasons)
        require(manifest.gate.guidance.count(reason), ER_BAD_BUNDLE, "manifest.json has no guidance for ", reason,
                ". Add a sentence for it.");
}

void choose_variant(Manifest &manifest, const nlohmann::json &graphs, const Files &files) {
    for (const char *variant : {"ort-int8", "int8", "ort-fp32", "fp32", "ort-fp16", "fp16"}) {
        manifest.variant = variant;
        manifest.graphs.clear();
        for (const char *role : {"locator", "gate", "segmenter"}) {
            const auto &stored = graphs.at(role);
            if (stored.contains(variant) && files.count(stored[variant].at("file")))
                manifest.graphs[role] = stored[variant]["file"];
        }
        if (manifest.graphs.size() == 3)
            return;
    }
    throw Error(ER_BAD_BUNDLE, "The files lack a locator, a gate or a segmenter. Pass all three of an `onnx` or `ort` "
                               "variant, such as *.int8.onnx, under the names in manifest.json.");
}

} // namespace

Manifest read_manifest(const Files &files) try {
    require(files.count("manifest.json"), ER_BAD_BUNDLE, "No file is named manifest.json. Pass it with the graphs.");
    const auto document = nlohmann::json::parse(files.at("manifest.json"));
    int version = document.at("format_version");
    require(version <= FORMAT_VERSION, ER_BAD_BUNDLE, "manifest.json has format ", version, "; this release reads ",
            FORMAT_VERSION, ". Upgrade edgeretina.");
    require(document.at("resize") == "bilinear-halving" && document.at("crop") == "stretched", ER_BAD_BUNDLE,
            "manifest.json asks for a resize or a crop that this release lacks. Upgrade edgeretina.");
    auto manifest = document.get<Manifest>();
    check_limits(manifest);
    choose_variant(manifest, document.at("graphs"), files);
    return manifest;
} catch (const nlohmann::json::exception &error) {
    throw Error(ER_BAD_BUNDLE, std::string("manifest.json is damaged. Export the bundle again. ") + error.what());
}

} // namespace edgeretina
