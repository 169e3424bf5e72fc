#include "resize.h"

#include <algorithm>

namespace edgeretina {
namespace {

// Weights have 11 bits and are rounded where OpenCV rounds. One level of difference could move the crop by a pixel.
constexpr float ONE = 2048;

struct Tap {
    size_t first, second; // offsets in bytes
    int16_t first_weight, second_weight;
};

std::vector<Tap> taps(int from, int to, size_t stride) {
    std::vector<Tap> all(to);
    for (int index = 0; index < to; ++index) {
        float position = float((index + 0.5) * (double(from) / to) - 0.5), whole = std::floor(position);
        float part = position - whole;
        all[index] = {std::clamp(int(whole), 0, from - 1) * stride, std::clamp(int(whole) + 1, 0, from - 1) * stride,
                      int16_t(std::lrint((1 - part) * ONE)), int16_t(std::lrint(part * ONE))};
    }
    return all;
}

void blend_across(const uint8_t *row, const std::vector<Tap> &columns, int16_t *out) {
    for (const Tap &tap : columns)
        *out++ = int16_t((row[tap.first] * tap.first_weight + row[tap.second] * tap.second_weight) >> 4);
}

void blend_down(const int16_t *upper, const int16_t *lower, Tap tap, int width, uint8_t *out) {
    for (int x = 0; x < width; ++x)
        out[x] = uint8_t((((upper[x] * tap.first_weight) >> 16) + ((lower[x] * tap.second_weight) >> 16) + 2) >> 2);
}

Bytes halve_to_even(const Channel &source, Size target) {
    Bytes halved(target.area());
    uint8_t *out = halved.data();
    for (int y = 0; y < source.size.height; y += 2)
        for (int x = 0; x < source.size.width; x += 2) {
            int sum = *source.at(x, y) + *source.at(x + 1, y) + *source.at(x, y + 1) + *source.at(x + 1, y + 1);
            *out++ = uint8_t((sum + 1 + (sum / 4) % 2) / 4);
        }
    return halved;
}

Bytes bilinear(const Channel &source, Size target, bool paired) {
    if (paired && source.size.width == 2 * target.width && source.size.height == 2 * target.height)
        return halve_to_even(source, target);
    auto columns = taps(source.size.width, target.width, source.pixel_stride);
    Bytes resized(target.area());
    uint8_t *out = resized.data();
    std::vector<int16_t> upper(target.width), lower(target.width);
    size_t upper_row = SIZE_MAX, lower_row = SIZE_MAX;
    for (const Tap &tap : taps(source.size.height, target.height, source.row_stride)) {
        if (tap.first != upper_row && tap.first == lower_row) {
            upper.swap(lower);
            std::swap(upper_row, lower_row);
        }
        if (tap.first != upper_row)
            blend_across(source.data + (upper_row = tap.first), columns, upper.data());
        if (tap.second != lower_row)
            blend_across(source.data + (lower_row = tap.second), columns, lower.data());
        blend_down(upper.data(), lower.data(), tap, target.width, out);
        out += target.width;
    }
    return resized;
}

} // namespace

Bytes resize(const Channel &source, Size target, int max_halvings, bool paired) {
    bool wide = source.size.width > 2 * target.width, tall = source.size.height > 2 * target.height;
    if (!max_halvings || !(wide || tall))
        return bilinear(source, target, paired);
    Size doubled{target.width << wide, target.height << tall};
    return bilinear(Channel::of(resize(source, doubled, max_halvings - 1, paired), doubled), target, paired);
}

} // namespace edgeretina
