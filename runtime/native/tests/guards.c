/* guards FRAME.rgba WIDTH HEIGHT FILE...: the API from plain C, with wrong arguments. The frame is a good one, and the
 * files are a bundle's, in the working folder. Exits with 3 if they do not open, and 1 if an expectation fails. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "edgeretina.h"

#define EXPECT(condition) ((condition) ? 0 : (fprintf(stderr, "line %d: %s\n", __LINE__, er_last_error()), exit(1), 0))
#define REFUSED(call, words) EXPECT((call) == ER_BAD_ARGUMENT && strstr(er_last_error(), words))
#define REFUSED_WITH(change, words) (wrong = frame, wrong.change, REFUSED(er_process(analyzer, &wrong, &result), words))

static er_analyzer *analyzer;
static er_result result;
static er_frame wrong;

static er_file read_file(const char *name) {
    FILE *stream = fopen(name, "rb");
    EXPECT(stream && !fseek(stream, 0, SEEK_END));
    size_t size = ftell(stream);
    void *data = malloc(size);
    rewind(stream);
    EXPECT(fread(data, 1, size, stream) == size && !fclose(stream));
    return (er_file){name, data, size};
}

static void null_pointers(er_frame frame, const er_file *files, size_t count) {
    er_analyzer *other = analyzer;
    uint8_t label;
    REFUSED(er_open(NULL, count, NULL, &other), "`files`");
    EXPECT(!other);
    REFUSED(er_open(files, count, NULL, NULL), "`analyzer`");
    REFUSED(er_open(&(er_file){"manifest.json", NULL, 9}, 1, NULL, &other), "NULL");
    REFUSED(er_open(&(er_file){NULL, "{}", 2}, 1, NULL, &other), "NULL");
    REFUSED(er_open(files, count, &(er_options){.threads = -1}, &other), "`threads`");
    EXPECT(er_open(files, 0, NULL, &other) == ER_BAD_BUNDLE);
    REFUSED(er_process(NULL, &frame, &result), "`analyzer`");
    REFUSED(er_process(analyzer, NULL, &result), "`frame`");
    REFUSED(er_process(analyzer, &frame, NULL), "`result`");
    REFUSED(er_best(NULL, &frame, &result), "`analyzer`");
    REFUSED(er_best(analyzer, NULL, &result), "`frame`");
    REFUSED(er_best(analyzer, &frame, NULL), "`result`");
    REFUSED(er_labels(NULL, ER_LAST, 1, 1, &label, 1), "`analyzer`");
    REFUSED(er_labels(analyzer, ER_LAST, 1, 1, NULL, 1), "`labels`");
    REFUSED(er_labels(analyzer, ER_LAST, 0, 0, &label, 0), "size");
    REFUSED(er_labels(analyzer, ER_LAST, 2, 2, &label, 1), "1 bytes");
    REFUSED(er_labels(analyzer, 2, 1, 1, &label, 1), "`which`");
    REFUSED(er_reset(NULL), "`analyzer`");
    er_close(NULL);
}

static void wrong_frames(er_frame frame, int plane_count) {
    REFUSED_WITH(format = 0, "format");
    REFUSED_WITH(width = 0, "size");
    REFUSED_WITH(height = -1, "size");
    REFUSED_WITH(height = INT32_MAX, "size");
    REFUSED_WITH(width += 2, "row stride");
    REFUSED_WITH(height += 2, "needs");
    REFUSED_WITH(rotation = 45, "rotation");
    REFUSED_WITH(rotation = -90, "rotation");
    REFUSED_WITH(rotation = 360, "rotation");
    REFUSED_WITH(dropped = -1, "dropped");
    for (int number = 0; number < plane_count; ++number) {
        REFUSED_WITH(planes[number].data = NULL, "NULL");
        REFUSED_WITH(planes[number].size = 0, "needs");
        REFUSED_WITH(planes[number].size -= 1, "needs");
        REFUSED_WITH(planes[number].row_stride = 0, "row stride");
        REFUSED_WITH(planes[number].row_stride *= -1, "row stride");
        REFUSED_WITH(planes[number].row_stride -= 1, "row stride");
        REFUSED_WITH(planes[number].row_stride += 1, "needs");
        REFUSED_WITH(planes[number].row_stride = INT32_MAX, "needs");
        REFUSED_WITH(planes[number].pixel_stride = -1, "pixel stride");
        REFUSED_WITH(planes[number].pixel_stride = 3, "stride");
        REFUSED_WITH(planes[number].pixel_stride = INT32_MAX, "stride");
    }
}

/* Each plane has exactly the bytes that it needs, so that the sanitizer sees one too many. */
static void exact_buffers(int format, int width, int height, bool try_wrong_ones) {
    static const int PIXEL_BYTES[][3] = {[ER_BGRA] = {4}, [ER_NV12] = {1, 2}, [ER_YUV_420_888] = {1, 1, 1}};
    er_frame frame = {.format = format, .width = width, .height = height};
    int count = 0;
    for (; count < 3 && PIXEL_BYTES[format][count]; ++count) {
        int row_bytes = (count ? (width + 1) / 2 : width) * PIXEL_BYTES[format][count];
        size_t size = (size_t)row_bytes * (count ? (height + 1) / 2 : height);
        frame.planes[count] = (er_plane){calloc(size, 1), size, row_bytes, 0};
    }
    if (try_wrong_ones)
        wrong_frames(frame, count);
    for (; !try_wrong_ones && frame.rotation < 360; frame.rotation += 90, frame.mirrored = !frame.mirrored)
        EXPECT(er_process(analyzer, &frame, &result) == ER_OK && !result.accepted && !result.labels);
    while (count--)
        free((void *)frame.planes[count].data);
}

static double share_of_vessels(int which, int width, int height) {
    size_t size = (size_t)width * height, vessels = 0;
    uint8_t *labels = malloc(size);
    EXPECT(er_labels(analyzer, which, width, height, labels, size) == ER_OK);
    for (size_t at = 0; at < size; ++at)
        vessels += labels[at] & ER_VESSEL;
    free(labels);
    return (double)vessels / size;
}

static void mirroring(er_frame frame) {
    size_t width = frame.width, size = width * frame.height, vessels = 0, mirrored = 0;
    uint8_t *labels = malloc(2 * size);
    for (int turn = 0; turn < 2; ++turn, frame.mirrored = true) {
        EXPECT(er_reset(analyzer) == ER_OK && er_process(analyzer, &frame, &result) == ER_OK);
        EXPECT(er_labels(analyzer, ER_LAST, frame.width, frame.height, labels + turn * size, size) == ER_OK);
    }
    for (size_t at = 0; at < size; ++at) {
        vessels += labels[at] & ER_VESSEL;
        mirrored += labels[at] & labels[size + at + width - 1 - 2 * (at % width)] & ER_VESSEL;
    }
    EXPECT(mirrored > vessels / 2);
    free(labels);
}

int main(int argument_count, char **arguments) {
    er_file files[32] = {{0}};
    size_t count = argument_count - 4;
    for (size_t number = 0; number < count; ++number)
        files[number] = read_file(arguments[4 + number]);
    er_status status = er_open(files, count, &(er_options){.threads = 1}, &analyzer);
    for (size_t number = 0; number < count; ++number) {
        free((void *)files[number].data); /* the analyzer must not need them any more */
        files[number] = (er_file){"", "", 0};
    }
    if (status != ER_OK) {
        EXPECT(status == ER_BAD_BUNDLE && !analyzer);
        puts(er_last_error());
        return 3;
    }

    er_file pixels = read_file(arguments[1]);
    int width = atoi(arguments[2]), height = atoi(arguments[3]);
    er_frame frame = {.format = ER_RGBA, .width = width, .height = height, .dropped = 2}, best;
    frame.planes[0] = (er_plane){pixels.data, pixels.size, 4 * width, 4};
    uint8_t label;
    EXPECT(er_best(analyzer, &best, &result) == ER_NO_FRAME);
    EXPECT(er_labels(analyzer, ER_LAST, 1, 1, &label, 1) == ER_NO_FRAME);
    EXPECT(er_process(analyzer, &frame, &result) == ER_OK && result.accepted && result.index == 2);
    double vessels = share_of_vessels(ER_LAST, width, height);
    double in_overlay = share_of_vessels(ER_LAST, width * 3 / 4, height * 2 / 3);
    EXPECT(vessels > 0.005 && in_overlay > 0.7 * vessels && in_overlay < 1.3 * vessels);
    share_of_vessels(ER_LAST, 1, 1);

    null_pointers(frame, files, count);
    for (int format = ER_BGRA; format <= ER_YUV_420_888; ++format)
        exact_buffers(format, 33, 17, true);
    EXPECT(share_of_vessels(ER_LAST, width, height) == vessels); /* nothing was lost to them */

    static const int SIZES[][2] = {{1, 1}, {33, 17}, {1, 701}, {ER_MAX_SIDE_PX, 1}};
    for (int format = ER_BGRA; format <= ER_YUV_420_888; ++format)
        for (int size = 0; size < 4; ++size)
            exact_buffers(format, SIZES[size][0], SIZES[size][1], false);
    EXPECT(share_of_vessels(ER_LAST, 9, 9) == 0 && share_of_vessels(ER_BEST, width, height) == vessels);
    EXPECT(er_best(analyzer, &best, &result) == ER_OK && result.index == 2);

    EXPECT(er_reset(analyzer) == ER_OK && er_best(analyzer, &best, &result) == ER_NO_FRAME);
    mirroring(frame);
    free((void *)pixels.data);
    er_close(analyzer);
}
