#include "graph.h"

#include <cstdlib>

namespace edgeretina {
namespace {

// Telemetry starts with the environment, so the API's switch alone comes too late. This is set as the library loads,
// because setenv is not safe beside other threads.
[[maybe_unused]] const int TELEMETRY_OFF = setenv("ORT_DISABLE_TELEMETRY", "1", 1);

Ort::Env quiet_environment() {
    require(OrtGetApiBase()->GetApi(ORT_API_VERSION), ER_FAILED, "ONNX Runtime ", OrtGetApiBase()->GetVersionString(),
            " is older than the headers that edgeretina was built with. Take both from one release.");
    Ort::Env environment(ORT_LOGGING_LEVEL_ERROR, "edgeretina");
    environment.DisableTelemetryEvents();
    return environment;
}

Ort::SessionOptions session_options(int threads) {
    Ort::SessionOptions options;
    options.SetIntraOpNumThreads(threads);
    // Otherwise the workers spin on after a frame, which drains the battery.
    options.AddConfigEntry("session.force_spinning_stop", "1");
    return options;
}

} // namespace

Graph::Graph(std::string_view content, int size_px, int threads)
    : size_px(size_px), environment(quiet_environment()),
      session(environment, content.data(), content.size(), session_options(threads)) {}

void Graph::run(const Bytes &image) {
    const int64_t shape[] = {1, size_px, size_px, 3};
    auto memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
    Ort::IoBinding binding(session);
    binding.BindInput("image",
                      Ort::Value::CreateTensor(memory, const_cast<uint8_t *>(image.data()), image.size(), shape, 4));
    auto names = session.GetOutputNames();
    for (const auto &name : names)
        binding.BindOutput(name.c_str(), memory);
    session.Run(Ort::RunOptions(), binding);
    auto values = binding.GetOutputValues();
    for (size_t number = 0; number < names.size(); ++number)
        outputs.insert_or_assign(names[number], std::move(values[number]));
}

} // namespace edgeretina
