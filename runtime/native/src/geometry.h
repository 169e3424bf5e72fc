// Places in a frame. Pixel (column, row) covers [column, column + 1) × [row, row + 1).
#pragma once

#include <cmath>
#include <cstddef>

namespace edgeretina {

struct Size {
    int width, height;
    size_t area() const { return size_t(width) * height; }
};

struct Point {
    double x, y;
};

struct Field {
    double x, y, radius;
};

// Whole pixels; `right` and `bottom` are exclusive.
struct Box {
    int left, top, right, bottom;

    // The pixels of `frame` that the rectangle touches; never empty.
    static Box covering(Point from, Point to, Size frame) {
        // Unlike std::clamp, this brings a NaN into range too.
        auto within = [](double value, int low, int high) { return int(std::fmin(std::fmax(value, low), high)); };
        int x = within(std::floor(from.x), 0, frame.width - 1), y = within(std::floor(from.y), 0, frame.height - 1);
        return {x, y, within(std::ceil(to.x), x + 1, frame.width), within(std::ceil(to.y), y + 1, frame.height)};
    }

    Size size() const { return {right - left, bottom - top}; }

    // Where a point of this box, resized to `network`, is in the frame.
    Point to_input(Point point, Size network) const {
        return {left + point.x * (double(right - left) / network.width),
                top + point.y * (double(bottom - top) / network.height)};
    }
};

} // namespace edgeretina
