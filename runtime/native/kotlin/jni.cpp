// The `external` functions of Native.kt. Each passes its arguments to the C API, and turns a status into an exception.
#include <jni.h>

#include <cstring>
#include <new>
#include <string>
#include <vector>

#include "edgeretina.h"

#define NATIVE(type, name) extern "C" JNIEXPORT type JNICALL Java_edgeretina_Native_##name

namespace {

er_analyzer *analyzer_at(jlong handle) { return reinterpret_cast<er_analyzer *>(handle); }

// Null, with Java's exception pending, if this or an earlier call ran out of memory.
jbyteArray to_array(JNIEnv *env, const void *data, size_t size) {
    jbyteArray array = env->ExceptionCheck() ? nullptr : env->NewByteArray(jsize(size));
    if (array)
        env->SetByteArrayRegion(array, 0, jsize(size), static_cast<const jbyte *>(data));
    return array;
}

// Text crosses as bytes, because JNI's strings are not standard UTF-8.
jbyteArray to_array(JNIEnv *env, const char *text) { return to_array(env, text, std::strlen(text)); }

template <class... Arguments>
jobject call_back(JNIEnv *env, jclass native, const char *name, const char *signature, Arguments... arguments) {
    jmethodID method = env->ExceptionCheck() ? nullptr : env->GetStaticMethodID(native, name, signature);
    return method ? env->CallStaticObjectMethod(native, method, arguments...) : nullptr;
}

bool succeeded(JNIEnv *env, jclass native, er_status status) {
    if (status != ER_OK && status != ER_NO_FRAME)
        call_back(env, native, "fail", "(I[B)Ljava/lang/Object;", status, to_array(env, er_last_error()));
    return status == ER_OK;
}

template <class Work> auto guarded(JNIEnv *env, Work work) -> decltype(work()) try {
    return work();
} catch (const std::bad_alloc &) {
    env->ThrowNew(env->FindClass("java/lang/OutOfMemoryError"), "edgeretina ran out of native memory");
    return {};
}

jobject to_result(JNIEnv *env, jclass native, const er_result &result) {
    std::string lines = result.guidance;
    for (size_t number = 0; number < result.reason_count; ++number)
        lines.append(1, '\0').append(result.reasons[number]);
    return call_back(env, native, "result", "(JIIF[BFZDDDI)Ledgeretina/Analysis;", jlong(result.index), result.width,
                     result.height, result.score, to_array(env, lines.data(), lines.size()), result.lit_fraction,
                     result.disc_in_view, result.field_x, result.field_y, result.field_radius, result.labels);
}

std::string element_of(JNIEnv *env, jobjectArray arrays, jsize index) {
    auto array = static_cast<jbyteArray>(env->GetObjectArrayElement(arrays, index));
    std::string content(env->GetArrayLength(array), '\0');
    env->GetByteArrayRegion(array, 0, jsize(content.size()), reinterpret_cast<jbyte *>(content.data()));
    env->DeleteLocalRef(array);
    return content;
}

} // namespace

NATIVE(jlong, open)
(JNIEnv *env, jclass native, jobjectArray names, jobjectArray contents, jint threads, jboolean require_disc) {
    return guarded(env, [&] {
        std::vector<std::pair<std::string, std::string>> copies;
        for (jsize index = 0; index < env->GetArrayLength(names); ++index)
            copies.emplace_back(element_of(env, names, index), element_of(env, contents, index));
        std::vector<er_file> files;
        for (const auto &[name, content] : copies)
            files.push_back({name.c_str(), content.data(), content.size()});
        er_options options{threads, bool(require_disc)};
        er_analyzer *analyzer = nullptr;
        succeeded(env, native, er_open(files.data(), files.size(), &options, &analyzer));
        return reinterpret_cast<jlong>(analyzer);
    });
}

NATIVE(jobject, process)
(JNIEnv *env, jclass native, jlong handle, jint format, jint width, jint height, jobjectArray buffers,
 jintArray strides, jint rotation, jboolean mirrored, jboolean full_range, jdouble timestamp_s, jint dropped) {
    er_frame frame{format, width, height, {}, rotation, bool(mirrored), bool(full_range), timestamp_s, dropped};
    for (jsize index = 0; index < 3 && index < env->GetArrayLength(buffers); ++index) {
        jobject buffer = env->GetObjectArrayElement(buffers, index);
        jint stride[2];
        env->GetIntArrayRegion(strides, 2 * index, 2, stride);
        frame.planes[index] = {static_cast<const uint8_t *>(env->GetDirectBufferAddress(buffer)),
                               size_t(env->GetDirectBufferCapacity(buffer)), stride[0], stride[1]};
    }
    er_result result;
    if (!succeeded(env, native, er_process(analyzer_at(handle), &frame, &result)))
        return nullptr;
    return guarded(env, [&] { return to_result(env, native, result); });
}

NATIVE(jobject, best)(JNIEnv *env, jclass native, jlong handle) {
    er_frame frame;
    er_result result;
    if (!succeeded(env, native, er_best(analyzer_at(handle), &frame, &result)))
        return nullptr;
    jobject analysis = guarded(env, [&] { return to_result(env, native, result); });
    return call_back(env, native, "bestFrame", "(Ledgeretina/Analysis;[BIIIIZZD)Ledgeretina/BestFrame;", analysis,
                     to_array(env, frame.planes[0].data, frame.planes[0].size), frame.format, frame.width, frame.height,
                     frame.rotation, frame.mirrored, frame.full_range, frame.timestamp_s);
}

NATIVE(jboolean, labels)
(JNIEnv *env, jclass native, jlong handle, jint which, jint width, jint height, jbyteArray labels) {
    jbyte *bytes = env->GetByteArrayElements(labels, nullptr);
    if (!bytes)
        return false;
    er_status status = er_labels(analyzer_at(handle), which, width, height, reinterpret_cast<uint8_t *>(bytes),
                                 env->GetArrayLength(labels));
    env->ReleaseByteArrayElements(labels, bytes, 0);
    return succeeded(env, native, status);
}

NATIVE(void, reset)(JNIEnv *env, jclass native, jlong handle) { succeeded(env, native, er_reset(analyzer_at(handle))); }

NATIVE(void, close)(JNIEnv *, jclass, jlong handle) { er_close(analyzer_at(handle)); }
