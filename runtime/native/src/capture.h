// The capture state machine: what a stream remembers from one frame to the next.
#pragma once

#include <optional>

#include "geometry.h"
#include "manifest.h"

namespace edgeretina {

using Reasons = std::vector<const char *>; // literals, or the manifest's own strings

struct Place {
    Field field;
    Box box;
    double off_centre;
};

// What the locator and the gate saw in a frame that has a fundus.
struct Evidence {
    Place place;
    double score, lit_fraction;
    bool disc_in_view;
    std::vector<float> faults, pattern;
};

class Capture {
public:
    Capture(const Manifest &manifest, bool require_disc)
        : settings(manifest.capture), gate(manifest.gate), require_disc(require_disc) {}

    void reset() { memory = {}; }

    // The last crop for as long as it still fits, so that the locator's jitter does not reach the overlay.
    std::optional<Place> steady(const std::optional<Place> &place, Size frame) const;

    // The reasons to reject. A frame near a limit keeps the verdict of the one before it.
    Reasons judge(const std::optional<Evidence> &evidence, double timestamp_s, int dropped);

    // Offers a frame that had no reason to be rejected, and says whether it is now the best.
    bool consider(const Evidence &evidence);

private:
    Reasons find_reasons(const Evidence &evidence, bool moving) const;
    bool is_moving(const Evidence &before, const Evidence &now, double elapsed_s) const;

    const CaptureSettings &settings;
    const GateSettings &gate;
    bool require_disc;
    struct {
        std::optional<Evidence> last;
        double timestamp_s = NAN, leeway = 0, best_score = -1;
    } memory;
};

} // namespace edgeretina
