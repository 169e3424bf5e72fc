// What a client needs of `manifest.json`. docs/bundles.md explains each key.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace edgeretina {

using Files = std::map<std::string, std::string_view>;

struct LocatorSettings {
    int size_px, max_halvings;
    double min_found, second_look_below, second_look_reach, margin;
};

struct GateSettings {
    int size_px;
    double min_score, min_fundus, min_fault, min_disc, min_diameter_px, max_off_centre;
    std::vector<std::string> faults;
    std::map<std::string, std::string> guidance;
};

struct SegmenterSettings {
    int size_px;
    std::map<std::string, int> thresholds;
};

struct CaptureSettings {
    int search_cells;
    double hold_within, hysteresis, min_match, min_shift, max_speed, nominal_rate_hz;
};

struct Manifest {
    std::string name;
    LocatorSettings locator;
    GateSettings gate;
    SegmenterSettings segmenter;
    CaptureSettings capture;
    std::string variant;                       // the preferred one of those whose files were given
    std::map<std::string, std::string> graphs; // its file names, by role
};

Manifest read_manifest(const Files &files);

} // namespace edgeretina
