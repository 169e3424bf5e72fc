"""Does a slow consumer fall behind a camera? `python benchmarks/live_lag.py --seconds 600`

A 30 frames/s source feeds the public Analyzer, whose consumer is slowed to 100 ms a frame. A result's age runs from the
moment its frame left the source to the moment the consumer has finished with it. Exits with 1 if any result is older
than two processing times, or if memory grows. Linux only, since memory is read from /proc.
"""

import argparse
import itertools
import mmap
import sys
import threading
import time
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import cv2
import numpy as np
import skimage.data

import edgeretina

FRAME_PERIOD_S = 1 / 30
PROCESSING_S = 0.1
WARM_UP_S = 2  # loading the model and probing the stream; its worst age is printed, but not judged
FLAT_MEMORY_MB = 20  # a few frames in flight; a leak of frames would pass this within a second
STAMP_BITS, STAMP_PX = 8, 16


class SlowConsumer:
    def __init__(self):
        self.started_s = self.finished_s = time.monotonic()
        self.rows = []
        self.dropped = self.accepted = 0

    def consume(self, result, sent_s):
        time.sleep(max(0, self.finished_s + PROCESSING_S - time.monotonic()))
        now_s = time.monotonic()
        resident_mb = int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE / 1e6
        self.rows.append((now_s - self.started_s, now_s - sent_s, now_s - self.finished_s, resident_mb))
        self.finished_s = now_s
        self.dropped += result.dropped
        self.accepted += result.quality.accepted

    def report(self, name):
        rows = np.array(self.rows)
        # The last result is left out: it waited for the consumer with no newer frame to replace it.
        _, age_s, processing_s, resident_mb = rows[rows[:, 0] > WARM_UP_S][:-1].T
        late = int((age_s > 2 * processing_s).sum())
        first_mb, *_, last_mb = (np.median(part) for part in np.array_split(resident_mb, 5))
        median_ms, p99_ms, worst_ms = np.percentile(age_s, (50, 99, 100)) * 1000
        print(
            f"{name}: {len(rows)} results ({self.accepted} accepted), {self.dropped} dropped\n"
            f"  age: median {median_ms:.0f} ms, p99 {p99_ms:.0f} ms, worst {worst_ms:.0f} ms"
            f" (with warm-up {rows[:, 1].max() * 1000:.0f} ms); {late} older than two processing times\n"
            f"  processing: median {np.median(processing_s) * 1000:.0f} ms, worst {processing_s.max() * 1000:.0f} ms\n"
            f"  memory: {first_mb:.0f} MB in the first fifth, {last_mb:.0f} MB in the last"
        )
        return not late and last_mb - first_mb < FLAT_MEMORY_MB


def ticks():
    """Frame numbers, each at its time."""
    started_s = time.monotonic()
    for number in itertools.count():
        time.sleep(max(0, started_s + number * FRAME_PERIOD_S - time.monotonic()))
        yield number


def through_submit(analyzer, picture, seconds):
    consumer = SlowConsumer()
    with analyzer.live(lambda result: consumer.consume(result, result.timestamp_s)) as live:
        for _ in itertools.islice(ticks(), round(seconds / FRAME_PERIOD_S)):
            live.submit(picture, time.monotonic())
    return consumer.report("live.submit")


def through_stream(analyzer, picture, seconds):
    """Each JPEG carries its number in a corner, so that time spent in sockets and in the decoder counts as age."""
    jpegs, sent_s = [], {}
    for stamp in range(2**STAMP_BITS):
        bgr = picture[..., ::-1].copy()
        bgr[:STAMP_PX, : STAMP_BITS * STAMP_PX] = 255 * np.unpackbits(np.uint8(stamp)).repeat(STAMP_PX)[:, None]
        jpegs.append(cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes())

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response_only(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            with suppress(ConnectionError):
                for _, (stamp, jpeg) in zip(ticks(), itertools.cycle(enumerate(jpegs))):
                    sent_s[stamp] = time.monotonic()
                    head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                    self.wfile.write(head.encode() + jpeg + b"\r\n")

    consumer = SlowConsumer()
    with HTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with closing(analyzer.stream(f"http://127.0.0.1:{server.server_port}/video")) as results:
            for result in results:
                bits = result.frame[STAMP_PX // 2, STAMP_PX // 2 :: STAMP_PX, 1][:STAMP_BITS] > 127
                consumer.consume(result, sent_s[int(np.packbits(bits)[0])])
                if consumer.finished_s - consumer.started_s > seconds:
                    break
    return consumer.report("HTTP-MJPEG on loopback")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30, help="for each of the two sources; at least 5")
    seconds = max(parser.parse_args().seconds, 5)
    picture = np.pad(cv2.resize(skimage.data.retina(), (720, 720)), ((0, 0), (280, 280), (0, 0)))
    analyzer = edgeretina.Analyzer(threads=1)
    passed = [measure(analyzer, picture, seconds) for measure in (through_submit, through_stream)]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
