/* Gated retinal segmentation of camera frames. docs/embedding.md has examples.
 *
 * An analyzer belongs to one stream, and to one thread at a time. No call throws, and none keeps a pointer that it was
 * given. Pointers that a call hands out are valid until the next er_process, er_reset or er_close.
 */
#ifndef EDGERETINA_H
#define EDGERETINA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Constants are macros, which Swift imports as Int32, like the fields that hold them. */
typedef int32_t er_status;
#define ER_OK 0
#define ER_NO_FRAME 1     /* there is no such frame yet */
#define ER_BAD_ARGUMENT 2 /* the analyzer is as it was before the call */
#define ER_BAD_BUNDLE 3
#define ER_FAILED 4 /* in ONNX Runtime, or for want of memory */

#define ER_RGBA 1        /* one plane */
#define ER_BGRA 2        /* one plane */
#define ER_NV12 3        /* Y, then U and V interleaved */
#define ER_YUV_420_888 4 /* Y, U and V, with any pixel strides: so I420 and NV21 too */

/* The bits of a label. An artery or a vein is a vessel too. */
#define ER_VESSEL 1
#define ER_ARTERY 2
#define ER_VEIN 4
#define ER_DISC 8

#define ER_LAST 0
#define ER_BEST 1

#define ER_MAX_SIDE_PX 16384

typedef struct er_analyzer er_analyzer;

typedef struct er_file {
    const char *name; /* within the bundle's folder */
    const void *data;
    size_t size;
} er_file;

typedef struct er_options {
    int32_t threads;   /* for the segmenter; 0 leaves it to ONNX Runtime */
    bool require_disc; /* only a frame that shows the disc can be the best */
} er_options;

typedef struct er_plane {
    const uint8_t *data;
    size_t size;          /* the last row need not be padded */
    int32_t row_stride;   /* in bytes */
    int32_t pixel_stride; /* in bytes; 0 for tightly packed */
} er_plane;

typedef struct er_frame {
    int32_t format;
    int32_t width, height; /* as stored, before the rotation */
    er_plane planes[3];
    int32_t rotation;   /* the clockwise turn that makes the picture upright: 0, 90, 180 or 270 */
    bool mirrored;      /* after that turn, left and right still have to be swapped */
    bool full_range;    /* the YUV (BT.601) values span 0 to 255, not 16 to 235 */
    double timestamp_s; /* unless it rises, the manifest's nominal rate is assumed */
    int32_t dropped;    /* frames skipped just before this one */
} er_frame;

/* Places are in the pixels of the upright frame. */
typedef struct er_result {
    int64_t index; /* counts frames from 0, the dropped ones too */
    int32_t width, height;
    bool accepted;
    float score;                /* 0 to 1: how far the segmentation can be trusted */
    const char *const *reasons; /* why the frame was rejected, the weightiest first */
    size_t reason_count;
    const char *guidance; /* one instruction for the operator, in UTF-8 */
    float lit_fraction;
    bool disc_in_view;
    double field_x, field_y, field_radius; /* the radius is 0 if no fundus was found */
    int32_t labels; /* the bits that er_labels can set: none if rejected, no artery or vein in a grey picture */
} er_result;

/* `files` holds manifest.json and the three graphs of one variant; others are ignored. `options` may be NULL. */
er_status er_open(const er_file *files, size_t file_count, const er_options *options, er_analyzer **analyzer);

/* Locates, gates and segments. A rejection by the gate is ER_OK. */
er_status er_process(er_analyzer *analyzer, const er_frame *frame, er_result *result);

/* The accepted frame with the highest score: every sample as it was given, at full resolution and not turned.
 * planes[0] spans all of it, tightly packed; YUV_420_888 is laid out as NV21. */
er_status er_best(const er_analyzer *analyzer, er_frame *frame, er_result *result);

/* Fills `size` = width × height bytes with labels for the whole upright frame, ER_LAST or ER_BEST.
 * Ask for the result's own size to keep them, or a smaller one for an overlay. */
er_status er_labels(const er_analyzer *analyzer, int32_t which, int32_t width, int32_t height, uint8_t *labels,
                    size_t size);

/* Forgets every frame, the best included. Call it between eyes. */
er_status er_reset(er_analyzer *analyzer);

void er_close(er_analyzer *analyzer);

/* Why this thread's latest failing call failed, and what to do. Never NULL. */
const char *er_last_error(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
