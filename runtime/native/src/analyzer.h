// The road that every frame takes: locate, gate, segment.
#pragma once

#include "frame.h"
#include "graph.h"
#include "result.h"

namespace edgeretina {

class Analyzer {
public:
    Analyzer(const Files &files, er_options options);

    void process(const er_frame &given);
    void reset();

    const Manifest manifest;
    std::optional<Result> last, best;
    er_frame best_frame{};

private:
    std::optional<Place> locate(const Frame &frame);
    std::optional<Place> look(const Frame &frame, Box window);
    std::optional<Evidence> inspect(const Bytes &crop, const Place &place);
    Maps segment(const Bytes &crop);

    Graph locator, gate, segmenter;
    Capture capture;
    Bytes best_pixels;
    int64_t next_index = 0;
};

} // namespace edgeretina
