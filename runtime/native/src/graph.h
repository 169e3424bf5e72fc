// One network on ONNX Runtime's CPU provider.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include <onnxruntime_cxx_api.h> // inline wrappers that own the C API's handles

#include "error.h"
#include "resize.h"

namespace edgeretina {

class Graph {
public:
    Graph(std::string_view content, int size_px, int threads);

    // `image` is RGB, `size_px` square.
    void run(const Bytes &image);

    // An output of the last run. It is refused unless it is what the manifest promises.
    template <class Element> std::vector<Element> read(const std::string &name, size_t count = 1) const {
        auto output = outputs.find(name);
        require(output != outputs.end(), ER_BAD_BUNDLE, "A graph has no output `", name, "`.");
        auto shape = output->second.GetTensorTypeAndShapeInfo();
        require(shape.GetElementType() == Ort::TypeToTensorType<Element>::type && shape.GetElementCount() == count,
                ER_BAD_BUNDLE, "The output `", name, "` does not fit the manifest.");
        const Element *first = output->second.template GetTensorData<Element>();
        return {first, first + count};
    }

private:
    int size_px;
    Ort::Env environment; // ONNX Runtime counts references to the process's one
    Ort::Session session;
    std::map<std::string, Ort::Value> outputs;
};

} // namespace edgeretina
