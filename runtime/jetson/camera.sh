#!/usr/bin/env bash
# Runs a CSI camera through edgeretina. Arguments go to `edgeretina run`, such as: --out results --no-overlays
# pip's OpenCV has no GStreamer, so the frames come through a pipe, as Y4M.
set -euo pipefail

size="width=${WIDTH:-1920},height=${HEIGHT:-1080},framerate=${RATE:-30}/1"
csi="nvarguscamerasrc sensor-id=${SENSOR:-0} ! video/x-raw(memory:NVMM),$size,format=NV12 ! nvvidconv flip-method=${FLIP:-0}"
read -ra source <<<"${SOURCE:-$csi}"
PATH=$(dirname "$0"):$PATH

# The camera's driver prints to standard output, so the video takes descriptor 3. The queue drops frames, rather than
# hold up the camera, while edgeretina starts.
gst-launch-1.0 --quiet "${source[@]}" ! queue leaky=downstream max-size-buffers=2 ! video/x-raw,format=I420 ! \
    y4menc ! fdsink fd=3 sync=false 3>&1 1>&2 | edgeretina run - "$@"
