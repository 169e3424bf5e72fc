#include "capture.h"

#include <algorithm>
#include <numeric>

namespace edgeretina {
namespace {

// Of `before`, moved by (right, down) cells, with `now`.
double correlation(const std::vector<float> &before, const std::vector<float> &now, int cells, int right, int down) {
    // A sum for each column lets the compiler use vector instructions.
    std::vector<float> sums(cells);
    for (int y = std::max(0, -down); y < std::min(cells, cells - down); ++y)
        for (int x = std::max(0, -right); x < std::min(cells, cells - right); ++x)
            sums[x] += before[y * cells + x] * now[(y + down) * cells + x + right];
    // A long shift leaves less to match.
    double overlap = std::sqrt((1 - std::abs(right) / double(cells)) * (1 - std::abs(down) / double(cells)));
    return std::accumulate(sums.begin(), sums.end(), 0.0) / overlap;
}

} // namespace

std::optional<Place> Capture::steady(const std::optional<Place> &place, Size frame) const {
    if (!place || !memory.last)
        return place;
    const Place &held = memory.last->place;
    Box now = place->box, before = held.box;
    int drift = std::max({std::abs(now.left - before.left), std::abs(now.top - before.top),
                          std::abs(now.right - before.right), std::abs(now.bottom - before.bottom)});
    bool in_frame = before.right <= frame.width && before.bottom <= frame.height;
    return in_frame && drift <= settings.hold_within * 2 * held.field.radius ? held : place;
}

Reasons Capture::judge(const std::optional<Evidence> &evidence, double timestamp_s, int dropped) {
    double elapsed_s = timestamp_s > memory.timestamp_s ? timestamp_s - memory.timestamp_s
                                                        : (dropped + 1.0) / settings.nominal_rate_hz;
    bool moving = evidence && memory.last && is_moving(*memory.last, *evidence, elapsed_s);
    Reasons reasons = evidence ? find_reasons(*evidence, moving) : Reasons{"no_fundus"};
    bool good_but_for_motion = reasons.size() == size_t(moving);
    memory.leeway = good_but_for_motion ? settings.hysteresis : -settings.hysteresis;
    memory.last = evidence;
    memory.timestamp_s = timestamp_s;
    return reasons;
}

bool Capture::consider(const Evidence &evidence) {
    bool better = (evidence.disc_in_view || !require_disc) && evidence.score > memory.best_score;
    if (better)
        memory.best_score = evidence.score;
    return better;
}

// In the order in which the operator should mend things.
Reasons Capture::find_reasons(const Evidence &evidence, bool moving) const {
    Reasons reasons;
    if (evidence.place.off_centre > gate.max_off_centre * (1 + memory.leeway))
        reasons.push_back("off_frame");
    if (2 * evidence.place.field.radius < gate.min_diameter_px * (1 - memory.leeway))
        reasons.push_back("too_small");
    if (moving)
        reasons.push_back("motion");
    if (evidence.score < gate.min_score * (1 - memory.leeway)) {
        const auto &faults = evidence.faults;
        std::vector<size_t> order(faults.size());
        std::iota(order.begin(), order.end(), 0);
        std::stable_sort(order.begin(), order.end(),
                         [&](size_t one, size_t other) { return faults[one] > faults[other]; });
        for (size_t fault : order)
            if (fault == order[0] || faults[fault] >= gate.min_fault)
                reasons.push_back(gate.faults[fault].c_str());
    }
    return reasons;
}

// Follows the vessels, since the flash spots and the rim stay put while the eye turns.
bool Capture::is_moving(const Evidence &before, const Evidence &now, double elapsed_s) const {
    int cells = int(std::lround(std::sqrt(now.pattern.size()))), reach = std::min(settings.search_cells, cells - 1);
    Point middle{cells / 2.0, cells / 2.0}, matched = middle;
    double best_match = -INFINITY;
    for (int down = -reach; down <= reach; ++down)
        for (int right = -reach; right <= reach; ++right)
            if (double match = correlation(before.pattern, now.pattern, cells, right, down); match > best_match) {
                best_match = match;
                matched = {middle.x + right, middle.y + down};
            }
    if (best_match < settings.min_match) // another view altogether, which its own score judges
        return false;
    Point start = before.place.box.to_input(middle, {cells, cells}),
          end = now.place.box.to_input(matched, {cells, cells});
    double shift = std::hypot(end.x - start.x, end.y - start.y) / (2 * now.place.field.radius);
    return shift > std::max(settings.min_shift, settings.max_speed * elapsed_s);
}

} // namespace edgeretina
