#include "frame.h"

#include <algorithm>
#include <cstring>

#include "error.h"

namespace edgeretina {
namespace {

Channel checked_plane(const er_frame &frame, int number, Size size, int pixel_bytes) {
    const er_plane &plane = frame.planes[number];
    require(plane.data, ER_BAD_ARGUMENT, "Plane ", number, " is NULL, and this format needs it.");
    int64_t step = plane.pixel_stride ? plane.pixel_stride : pixel_bytes;
    require(step == pixel_bytes || (step > 0 && frame.format == ER_YUV_420_888), ER_BAD_ARGUMENT, "Plane ", number,
            " has a pixel stride of ", step, " bytes: give ", pixel_bytes, ", or check the format.");
    int64_t row_bytes = (size.width - 1) * step + pixel_bytes;
    require(plane.row_stride >= row_bytes, ER_BAD_ARGUMENT, "Plane ", number, " has a row stride of ", plane.row_stride,
            ": strides count bytes, and a row takes ", row_bytes, ".");
    uint64_t needed = uint64_t(size.height - 1) * plane.row_stride + row_bytes;
    require(plane.size >= needed, ER_BAD_ARGUMENT, "Plane ", number, " has ", plane.size, " bytes and needs ", needed,
            ": check the strides, and give the width and height from before the rotation.");
    return {plane.data, size, size_t(plane.row_stride), size_t(step)};
}

Channel shifted(Channel channel, int bytes) {
    channel.data += bytes;
    return channel;
}

// BT.601, in place, with the 10-bit weights that OpenCV's `transform` uses.
void yuv_to_rgb(std::array<Bytes, 3> &planes, bool full_range) {
    constexpr double CHROMA[3][2] = {{0, 1.402}, {-0.344136, -0.714136}, {1.772, 0}};
    double black = full_range ? 0 : 16, luma = full_range ? 1 : 255.0 / 219, gain = full_range ? 1 : 255.0 / 224;
    auto fixed = [](double value) { return int(std::lrint(value * 1024)); };
    std::array<Bytes, 3> rgb;
    const uint8_t *y = planes[0].data(), *u = planes[1].data(), *v = planes[2].data();
    for (int colour = 0; colour < 3; ++colour) {
        double by_u = CHROMA[colour][0] * gain, by_v = CHROMA[colour][1] * gain;
        int16_t y_weight = fixed(luma), u_weight = fixed(by_u), v_weight = fixed(by_v);
        int offset = fixed(0.5 - luma * black - 128 * (by_u + by_v));
        rgb[colour].resize(planes[0].size());
        uint8_t *out = rgb[colour].data();
        for (size_t at = 0, end = planes[0].size(); at < end; ++at)
            out[at] = std::clamp((y[at] * y_weight + u[at] * u_weight + v[at] * v_weight + offset) >> 10, 0, 255);
    }
    planes = std::move(rgb);
}

void pack(Channel source, uint8_t *out, size_t out_stride) {
    for (int y = 0; y < source.size.height; ++y, out += source.size.width * out_stride) {
        if (source.pixel_stride == 1 && out_stride == 1)
            std::memmove(out, source.at(0, y), source.size.width);
        else
            for (int x = 0; x < source.size.width; ++x)
                out[x * out_stride] = *source.at(x, y);
    }
}

} // namespace

void check_size(Size size) {
    require(std::min(size.width, size.height) > 0 && std::max(size.width, size.height) <= ER_MAX_SIDE_PX,
            ER_BAD_ARGUMENT, "The size is ", size.width, "x", size.height, ": give sides from 1 to ", ER_MAX_SIDE_PX,
            ".");
}

Frame::Frame(const er_frame &frame) : given(frame) {
    Size full{frame.width, frame.height};
    check_size(full);
    require(frame.rotation >= 0 && frame.rotation < 360 && frame.rotation % 90 == 0, ER_BAD_ARGUMENT,
            "The rotation is ", frame.rotation, ": give the clockwise turn in degrees, 0, 90, 180 or 270.");
    require(frame.dropped >= 0, ER_BAD_ARGUMENT, "`dropped` is ", frame.dropped, ": give 0 or more.");
    require(is_yuv() || frame.format == ER_RGBA || frame.format == ER_BGRA, ER_BAD_ARGUMENT, "The format ",
            frame.format, " is unknown: give ER_RGBA, ER_BGRA, ER_NV12 or ER_YUV_420_888.");
    Size half{(full.width + 1) / 2, (full.height + 1) / 2};
    Channel first = checked_plane(frame, 0, full, is_yuv() ? 1 : 4);
    if (frame.format == ER_RGBA) {
        channels = {first, shifted(first, 1), shifted(first, 2)};
    } else if (frame.format == ER_BGRA) {
        channels = {shifted(first, 2), shifted(first, 1), first};
    } else if (frame.format == ER_NV12) {
        Channel chroma = checked_plane(frame, 1, half, 2);
        channels = {first, chroma, shifted(chroma, 1)};
    } else {
        channels = {first, checked_plane(frame, 1, half, 1), checked_plane(frame, 2, half, 1)};
    }
}

Size Frame::size() const {
    return given.rotation % 180 ? Size{given.height, given.width} : Size{given.width, given.height};
}

Box Frame::stored_box(Box box) const {
    auto [width, height] = size();
    if (given.mirrored)
        box = {width - box.right, box.top, width - box.left, box.bottom};
    for (int turned = 0; turned < given.rotation; turned += 90, std::swap(width, height))
        box = {box.top, width - box.right, box.bottom, width - box.left};
    return box;
}

Bytes Frame::resized(Box box, Size target, int square_side, int max_halvings) const {
    Box full = stored_box(box), half{full.left / 2, full.top / 2, (full.right + 1) / 2, (full.bottom + 1) / 2};
    Size stored = given.rotation % 180 ? Size{target.height, target.width} : target;
    std::array<Bytes, 3> planes;
    for (int number = 0; number < 3; ++number)
        planes[number] = resize(channels[number].crop(number && is_yuv() ? half : full), stored, max_halvings,
                                number && given.format == ER_NV12);
    if (is_yuv())
        yuv_to_rgb(planes, given.full_range);

    // Where the upright picture starts in `planes`, and the steps to the right and downwards from there.
    int row = stored.width, count = int(stored.area());
    int walks[4][3] = {{0, 1, row}, {count - row, -row, 1}, {count - 1, -1, -row}, {row - 1, row, -1}};
    auto [start, right, down] = walks[given.rotation / 90];
    if (given.mirrored) {
        start += (target.width - 1) * right;
        right = -right;
    }
    Bytes square(size_t(square_side) * square_side * 3);
    const uint8_t *red = planes[0].data(), *green = planes[1].data(), *blue = planes[2].data();
    for (int y = 0; y < target.height; ++y) {
        uint8_t *out = &square[size_t(y) * square_side * 3];
        for (int x = 0, at = start + y * down; x < target.width; ++x, at += right) {
            *out++ = red[at];
            *out++ = green[at];
            *out++ = blue[at];
        }
    }
    return square;
}

er_frame Frame::copy_into(Bytes &storage) const {
    er_frame copy = given;
    int row_bytes = given.width * (is_yuv() ? 1 : 4);
    size_t first_size = size_t(row_bytes) * given.height, chroma_size = is_yuv() ? 2 * channels[1].size.area() : 0;
    storage.resize(first_size + chroma_size);
    Channel first = channels[0];
    if (!is_yuv())
        first = {given.planes[0].data, {row_bytes, given.height}, first.row_stride, 1};
    pack(first, storage.data(), 1);
    copy.planes[0] = {storage.data(), storage.size(), row_bytes, row_bytes / given.width};
    copy.planes[1] = copy.planes[2] = {};
    for (int number = 1; is_yuv() && number < 3; ++number) {
        size_t offset = given.format == ER_NV12 ? number - 1 : 2 - number;
        pack(channels[number], &storage[first_size + offset], 2);
        copy.planes[number] = {&storage[first_size + offset], chroma_size - offset, 2 * channels[1].size.width, 2};
    }
    return copy;
}

} // namespace edgeretina
