// The manifest's `bilinear-halving` kernel, on one channel.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "geometry.h"

namespace edgeretina {

using Bytes = std::vector<uint8_t>;

constexpr int ALL_HALVINGS = 8;

// A view of someone else's samples.
struct Channel {
    const uint8_t *data;
    Size size;
    size_t row_stride, pixel_stride;

    static Channel of(const Bytes &tight, Size size) { return {tight.data(), size, size_t(size.width), 1}; }
    const uint8_t *at(int x, int y) const { return data + y * row_stride + x * pixel_stride; }
    Channel crop(Box box) const { return {at(box.left, box.top), box.size(), row_stride, pixel_stride}; }
};

// `paired` is for NV12's chroma: OpenCV rounds ties to even when it halves a plane of two channels.
Bytes resize(const Channel &source, Size target, int max_halvings = ALL_HALVINGS, bool paired = false);

} // namespace edgeretina
