// What the analyzer says about one frame. Maps stay at the network's size until someone asks for labels.
#pragma once

#include "capture.h"
#include "edgeretina.h"
#include "resize.h"

namespace edgeretina {

using Maps = std::map<std::string, Bytes>; // by output; empty if the frame was rejected

struct Result {
    int64_t index;
    Size size;
    std::optional<Evidence> evidence;
    Reasons reasons;
    Maps maps;

    er_result describe(const GateSettings &gate) const;
    void draw_labels(const SegmenterSettings &segmenter, Size canvas, uint8_t *labels) const;
};

} // namespace edgeretina
