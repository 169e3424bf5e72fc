#include "analyzer.h"

#include <algorithm>

namespace edgeretina {
namespace {

constexpr int PATTERN_CELL_PX = 8;
constexpr int GREY_WITHIN = 3; // levels between colours; a grey video's chroma is off by this much after compression
constexpr int SAMPLE_STEP_PX = 24;

bool is_grey(const Bytes &rgb, int side) {
    for (int y = 0; y < side; y += SAMPLE_STEP_PX)
        for (int x = 0; x < side; x += SAMPLE_STEP_PX) {
            const uint8_t *pixel = &rgb[(size_t(y) * side + x) * 3];
            if (std::max(std::abs(pixel[1] - pixel[0]), std::abs(pixel[2] - pixel[0])) > GREY_WITHIN)
                return false;
        }
    return true;
}

Bytes resize_square(const Bytes &rgb, int from, int to) {
    Bytes resized(size_t(to) * to * 3);
    for (int colour = 0; colour < 3; ++colour) {
        size_t at = colour;
        for (uint8_t level : resize({&rgb[colour], {from, from}, size_t(from) * 3, 3}, {to, to})) {
            resized[at] = level;
            at += 3;
        }
    }
    return resized;
}

} // namespace

Analyzer::Analyzer(const Files &files, er_options options) try
    : manifest(read_manifest(files)), locator(files.at(manifest.graphs.at("locator")), manifest.locator.size_px, 1),
      gate(files.at(manifest.graphs.at("gate")), manifest.gate.size_px, 1),
      segmenter(files.at(manifest.graphs.at("segmenter")), manifest.segmenter.size_px, options.threads),
      capture(manifest, options.require_disc) {
    // A black picture warms each graph up, and shows now whether it takes and gives what the manifest says.
    int side = manifest.segmenter.size_px;
    Bytes black(size_t(side) * side * 4);
    look(Frame({ER_RGBA, side, side, {{black.data(), black.size(), side * 4, 4}}, 0, false, false, 0, 0}),
         {0, 0, side, side});
    black.resize(size_t(side) * side * 3);
    inspect(black, {});
    segment(black);
} catch (const Ort::Exception &error) {
    throw Error(ER_BAD_BUNDLE, std::string("A graph is damaged, or from another bundle: ") + error.what());
}

void Analyzer::process(const er_frame &given) {
    Frame frame(given);
    Result result{next_index + given.dropped, frame.size(), {}, {}, {}};
    Bytes crop;
    if (auto place = capture.steady(locate(frame), frame.size())) {
        int side = manifest.segmenter.size_px;
        crop = frame.resized(place->box, {side, side}, side);
        result.evidence = inspect(crop, *place);
    }
    result.reasons = capture.judge(result.evidence, given.timestamp_s, given.dropped);
    if (result.reasons.empty()) {
        result.maps = segment(crop);
        if (capture.consider(*result.evidence)) {
            Result copy = result; // first, so that running out of memory cannot part the best from its pixels
            best_frame = frame.copy_into(best_pixels);
            best = std::move(copy);
        }
    }
    next_index = result.index + 1;
    last = std::move(result);
}

void Analyzer::reset() {
    capture.reset();
    last = best = std::nullopt;
    best_pixels = Bytes();
}

std::optional<Place> Analyzer::locate(const Frame &frame) {
    auto [width, height] = frame.size();
    auto place = look(frame, {0, 0, width, height});
    if (!place || 2 * place->field.radius >= manifest.locator.second_look_below * std::max(width, height))
        return place;
    // A small field is only a few pixels of the thumbnail, too few to place its edge.
    auto [x, y, radius] = place->field;
    double reach = manifest.locator.second_look_reach * radius;
    return look(frame, Box::covering({x - reach, y - reach}, {x + reach, y + reach}, frame.size()));
}

std::optional<Place> Analyzer::look(const Frame &frame, Box window) {
    const LocatorSettings &settings = manifest.locator;
    auto [width, height] = window.size();
    int side = settings.size_px, longest = std::max(width, height);
    auto shrunk = [&](int length) { return std::max(int(std::lrint(double(length) * side / longest)), 1); };
    Size thumbnail{shrunk(width), shrunk(height)};
    locator.run(frame.resized(window, thumbnail, side, settings.max_halvings));
    auto box = locator.read<float>("box", 4), circle = locator.read<float>("circle", 3);
    double off_centre = locator.read<float>("off_centre")[0];
    if (locator.read<float>("found")[0] < settings.min_found)
        return std::nullopt;
    double radius = circle[2] * side, margin = settings.margin * radius;
    auto to_input = [&](float x, float y, double by) {
        return window.to_input({x * side + by, y * side + by}, thumbnail);
    };
    Point centre = to_input(circle[0], circle[1], 0);
    return Place{{centre.x, centre.y, std::max((radius + margin) * longest / side, 1.0)},
                 Box::covering(to_input(box[0], box[1], -margin), to_input(box[2], box[3], margin), frame.size()),
                 off_centre};
}

// Nothing if, at this closer look, what the locator found is no fundus.
std::optional<Evidence> Analyzer::inspect(const Bytes &crop, const Place &place) {
    const GateSettings &settings = manifest.gate;
    gate.run(resize_square(crop, manifest.segmenter.size_px, settings.size_px));
    size_t cells = settings.size_px / PATTERN_CELL_PX;
    Evidence evidence{place,
                      gate.read<float>("score")[0],
                      gate.read<float>("lit")[0],
                      gate.read<float>("disc")[0] >= settings.min_disc,
                      gate.read<float>("faults", settings.faults.size()),
                      gate.read<float>("pattern", cells * cells)};
    if (gate.read<float>("fundus")[0] < settings.min_fundus)
        return std::nullopt;
    return evidence;
}

Maps Analyzer::segment(const Bytes &crop) {
    int side = manifest.segmenter.size_px;
    segmenter.run(crop);
    Maps maps;
    for (const auto &output : manifest.segmenter.thresholds)
        maps[output.first] = segmenter.read<uint8_t>(output.first, size_t(side) * side);
    if (is_grey(crop, side)) // arteries are told from veins by colour
        maps.erase("artery");
    return maps;
}

} // namespace edgeretina
