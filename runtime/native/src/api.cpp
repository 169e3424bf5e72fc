// The C boundary: arguments are checked here, and no exception passes.
#include <cstdio>

#include "analyzer.h"

using namespace edgeretina;

struct er_analyzer : Analyzer {
    using Analyzer::Analyzer;
};

namespace {

thread_local char last_error[1024]; // fixed, so that running out of memory can be reported too

er_status fail(er_status status, const char *message) {
    std::snprintf(last_error, sizeof last_error, "%s", message);
    return status;
}

template <class Work> er_status guarded(Work work) noexcept try {
    work();
    return ER_OK;
} catch (const Error &error) {
    return fail(error.status, error.what());
} catch (const std::exception &error) {
    return fail(ER_FAILED, error.what());
} catch (...) {
    return fail(ER_FAILED, "ONNX Runtime failed, and gave no reason.");
}

template <class Pointee> Pointee &needed(Pointee *pointer, const char *name) {
    require(pointer, ER_BAD_ARGUMENT, "`", name, "` is NULL, and this call needs it.");
    return *pointer;
}

const Result &held(const Analyzer &analyzer, int32_t which) {
    require(which == ER_LAST || which == ER_BEST, ER_BAD_ARGUMENT, "`which` is ", which, ": give ER_LAST or ER_BEST.");
    const auto &result = which == ER_BEST ? analyzer.best : analyzer.last;
    require(result.has_value(), ER_NO_FRAME, "No frame has been ", which == ER_BEST ? "kept" : "processed", " yet.");
    return *result;
}

} // namespace

er_status er_open(const er_file *files, size_t file_count, const er_options *options, er_analyzer **analyzer) {
    return guarded([&] {
        needed(analyzer, "analyzer") = nullptr;
        needed(files, "files");
        er_options chosen = options ? *options : er_options{};
        require(chosen.threads >= 0 && chosen.threads <= 256, ER_BAD_ARGUMENT, "`threads` is ", chosen.threads,
                ": give 1 to 256, or 0 to leave it to ONNX Runtime.");
        Files named;
        for (const er_file *file = files; file < files + file_count; ++file) {
            require(file->name && (file->data || !file->size), ER_BAD_ARGUMENT, "File ", file - files,
                    " has NULL for its name or its data.");
            named[file->name] = {static_cast<const char *>(file->data), file->size};
        }
        *analyzer = new er_analyzer(named, chosen);
    });
}

er_status er_process(er_analyzer *analyzer, const er_frame *frame, er_result *result) {
    return guarded([&] {
        needed(result, "result") = {};
        needed(analyzer, "analyzer").process(needed(frame, "frame"));
        *result = analyzer->last->describe(analyzer->manifest.gate);
    });
}

er_status er_best(const er_analyzer *analyzer, er_frame *frame, er_result *result) {
    return guarded([&] {
        needed(frame, "frame") = {};
        needed(result, "result") = {};
        const Result &best = held(needed(analyzer, "analyzer"), ER_BEST);
        *result = best.describe(analyzer->manifest.gate);
        *frame = analyzer->best_frame;
    });
}

er_status er_labels(const er_analyzer *analyzer, int32_t which, int32_t width, int32_t height, uint8_t *labels,
                    size_t size) {
    return guarded([&] {
        Size canvas{width, height};
        check_size(canvas);
        require(size == canvas.area(), ER_BAD_ARGUMENT, "`labels` has ", size, " bytes: give width x height, ",
                canvas.area(), ".");
        const Result &result = held(needed(analyzer, "analyzer"), which);
        result.draw_labels(analyzer->manifest.segmenter, canvas, &needed(labels, "labels"));
    });
}

er_status er_reset(er_analyzer *analyzer) {
    return guarded([&] { needed(analyzer, "analyzer").reset(); });
}

void er_close(er_analyzer *analyzer) { delete analyzer; }

const char *er_last_error(void) { return last_error; }
