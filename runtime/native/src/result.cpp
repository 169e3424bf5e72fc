#include "result.h"

#include <algorithm>

namespace edgeretina {

er_result Result::describe(const GateSettings &gate) const {
    er_result out{};
    out.index = index;
    out.width = size.width;
    out.height = size.height;
    out.accepted = reasons.empty();
    out.reasons = reasons.data();
    out.reason_count = reasons.size();
    out.guidance = gate.guidance.at(out.accepted ? "accepted" : reasons[0]).c_str();
    out.labels = int32_t(maps.count("vessels") * ER_VESSEL | maps.count("artery") * (ER_ARTERY | ER_VEIN) |
                         maps.count("disc") * ER_DISC);
    if (evidence) {
        out.score = float(evidence->score);
        out.lit_fraction = float(evidence->lit_fraction);
        out.disc_in_view = evidence->disc_in_view;
        out.field_x = evidence->place.field.x;
        out.field_y = evidence->place.field.y;
        out.field_radius = evidence->place.field.radius;
    }
    return out;
}

void Result::draw_labels(const SegmenterSettings &segmenter, Size canvas, uint8_t *labels) const {
    std::fill_n(labels, canvas.area(), 0);
    if (maps.empty())
        return;
    const auto &[field, crop, off_centre] = evidence->place;
    Point scale{double(canvas.width) / size.width, double(canvas.height) / size.height};
    auto on_canvas = [&](int x, int y) { return Point{std::round(x * scale.x), std::round(y * scale.y)}; };
    Box box = Box::covering(on_canvas(crop.left, crop.top), on_canvas(crop.right, crop.bottom), canvas);

    Bytes found(box.size().area());
    auto mark = [&](const char *name, auto relabel) {
        if (!maps.count(name))
            return;
        Bytes levels = resize(Channel::of(maps.at(name), {segmenter.size_px, segmenter.size_px}), box.size());
        uint8_t threshold = uint8_t(std::clamp(segmenter.thresholds.at(name), 1, 255));
        std::transform(found.begin(), found.end(), levels.begin(), found.begin(),
                       [=](uint8_t label, uint8_t level) { return relabel(label, level >= threshold); });
    };
    mark("vessels", [](uint8_t, bool is) { return is ? ER_VESSEL : 0; });
    mark("artery", [](uint8_t vessel, bool is) { return vessel ? vessel | (is ? ER_ARTERY : ER_VEIN) : 0; });
    mark("disc", [](uint8_t label, bool is) { return label | (is ? ER_DISC : 0); });

    // Of each row, only the pixels that are wholly inside the field.
    double radius = field.radius - 0.5;
    for (int y = box.top; y < box.bottom; ++y) {
        double rise = (y + 0.5) / scale.y - field.y, half_chord = std::sqrt(radius * radius - rise * rise);
        double from = std::max<double>(std::round((field.x - half_chord) * scale.x), box.left);
        double to = std::min<double>(std::round((field.x + half_chord) * scale.x), box.right);
        if (from < to) // false for the NaN of a row that misses the circle
            std::copy_n(&found[size_t(y - box.top) * box.size().width + int(from) - box.left], int(to - from),
                        labels + size_t(y) * canvas.width + int(from));
    }
}

} // namespace edgeretina
