// A picture as a camera delivers it. Only the pixels that a network asks for are converted and turned upright.
#pragma once

#include <array>

#include "edgeretina.h"
#include "resize.h"

namespace edgeretina {

void check_size(Size size);

class Frame {
public:
    // Refuses a frame unless all its samples lie inside its buffers.
    explicit Frame(const er_frame &given);

    Size size() const; // when upright

    // `box` of the upright picture as RGB of `target`, in the corner of a black square.
    Bytes resized(Box box, Size target, int square_side, int max_halvings = ALL_HALVINGS) const;

    // The same frame, tightly packed in `storage`.
    er_frame copy_into(Bytes &storage) const;

private:
    bool is_yuv() const { return given.format == ER_NV12 || given.format == ER_YUV_420_888; }
    Box stored_box(Box upright) const;

    er_frame given;
    std::array<Channel, 3> channels; // R, G and B, or Y, U and V
};

} // namespace edgeretina
