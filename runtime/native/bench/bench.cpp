// Times whole frames through the C API, full-size labels included, and writes them in the form of `edgeretina bench`.
#include <sys/utsname.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <numeric>
#include <thread>

#include <nlohmann/json.hpp>

#include "files.h"
#include "manifest.h"

using Clock = std::chrono::steady_clock;
using Json = nlohmann::ordered_json;

namespace {

constexpr int WARM_UP_FRAMES = 10, TIMED_FRAMES = 200;
const char *const USAGE =
    "Usage: edgeretina-bench BUNDLE FRAMES.nv12 WIDTH HEIGHT THREADS OUT.json\n"
    "FRAMES.nv12 holds upright frames of even size: ffmpeg -i VIDEO -pix_fmt nv12 -f rawvideo FRAMES.nv12\n";

double ms_since(Clock::time_point start) {
    return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

// Percentiles are by nearest rank, so each is a time that some frame really took.
Json spread(std::vector<double> times_ms) {
    if (times_ms.empty())
        return nullptr;
    std::sort(times_ms.begin(), times_ms.end());
    size_t count = times_ms.size();
    auto ranked = [&](size_t percent) { return times_ms[(count * percent + 99) / 100 - 1]; };
    double mean = std::accumulate(times_ms.begin(), times_ms.end(), 0.0) / count;
    return {{"count", count},    {"mean", mean},      {"p50", ranked(50)},
            {"p95", ranked(95)}, {"p99", ranked(99)}, {"max", ranked(100)}};
}

Json measure(const Path &bundle, const Path &source, int width, int height, int threads) {
    size_t area = size_t(width) * height, frame_bytes = area * 3 / 2;
    size_t stored_bytes = std::filesystem::file_size(source);
    if (!stored_bytes || stored_bytes % frame_bytes)
        throw std::runtime_error(source.string() +
                                 " is not a whole number of NV12 frames. Check the width and height.");
    auto contents = read_folder(bundle);
    OwnedAnalyzer analyzer = open_bundle(contents, {threads, false});

    std::ifstream frames(source, std::ios::binary);
    frames.exceptions(std::ios::failbit);
    std::vector<uint8_t> pixels(frame_bytes), labels(area);
    er_frame frame{};
    frame.format = ER_NV12;
    frame.width = width;
    frame.height = height;
    frame.planes[0] = {pixels.data(), area, width, 1};
    frame.planes[1] = {pixels.data() + area, area / 2, width, 2};
    std::map<std::string, std::vector<double>> times_ms;
    Json samples = Json::array();
    auto first = Clock::now();
    for (int index = 0; index < WARM_UP_FRAMES + TIMED_FRAMES; ++index) {
        frames.seekg(index * frame_bytes % stored_bytes).read(reinterpret_cast<char *>(pixels.data()), frame_bytes);
        double start_s = ms_since(first) / 1000;
        auto start = Clock::now();
        er_result result;
        check(er_process(analyzer.get(), &frame, &result));
        if (result.accepted)
            check(er_labels(analyzer.get(), ER_LAST, width, height, labels.data(), area));
        double frame_ms = ms_since(start);
        const char *kind = index < WARM_UP_FRAMES ? "warm_up" : result.accepted ? "accepted" : "rejected";
        times_ms[kind].push_back(frame_ms);
        samples.push_back({{"start_s", start_s}, {"kind", kind}, {"frame_ms", frame_ms}, {"stage_ms", Json::object()}});
    }
    auto manifest = edgeretina::read_manifest({contents.begin(), contents.end()});
    Json accepted = spread(times_ms["accepted"]);
    return {{"model", manifest.name},
            {"backend", "onnxruntime-c"},
            {"precision", manifest.variant},
            {"threads", threads},
            {"size", std::to_string(width) + "x" + std::to_string(height)},
            {"frames_per_s", accepted.is_null() ? Json() : Json(1000 / double(accepted["mean"]))},
            {"frame_ms", accepted},
            {"rejected_frame_ms", spread(times_ms["rejected"])},
            {"warm_up_ms", spread(times_ms["warm_up"])},
            {"samples", samples}};
}

Json document(const Path &source, const Json &run) {
    char created[32];
    std::time_t now = std::time(nullptr);
    std::strftime(created, sizeof created, "%FT%T+00:00", std::gmtime(&now));
    utsname system{};
    uname(&system);
    Json device = {{"cores", std::to_string(std::thread::hardware_concurrency())},
                   {"system", std::string(system.sysname) + " " + system.release + " " + system.machine}};
    return {{"format_version", 1},
            {"created", created},
            {"finished", true},
            {"source", source.filename().string()},
            {"gate", true},
            {"data", nullptr},
            {"load_average", nullptr},
            {"device", device},
            {"runs", Json::array({run})}};
}

} // namespace

int main(int count, char **arguments) try {
    auto number = [&](int index) { return count == 7 ? std::atoi(arguments[index]) : 0; };
    int width = number(3), height = number(4), threads = number(5);
    if (std::min({width, height, threads}) < 1 || width % 2 || height % 2) {
        std::cerr << USAGE;
        return 2;
    }
    if (std::filesystem::exists(arguments[6]))
        throw std::runtime_error(std::string(arguments[6]) + " exists. Remove it, or name another file.");
    Json run = measure(arguments[1], arguments[2], width, height, threads);
    for (const char *kind : {"frame_ms", "rejected_frame_ms"})
        std::cout << kind << ": " << run[kind] << "\n";
    write_file(arguments[6], document(arguments[2], run).dump(1, ' ', false, Json::error_handler_t::replace) + "\n");
} catch (const std::exception &error) {
    std::cerr << error.what() << "\n";
    return 1;
}
