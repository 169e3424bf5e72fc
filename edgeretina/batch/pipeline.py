"""Analyse inputs and write their masks, overlays and records, with every core at work."""

from __future__ import annotations

import dataclasses
import itertools
import os
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING

import numpy as np

from edgeretina.batch.folder import MASKS, OVERLAYS, OutputFolder
from edgeretina.batch.inputs import Input
from edgeretina.batch.overlap import overlap, read_ahead
from edgeretina.batch.records import Record
from edgeretina.errors import InputError, SourceError
from edgeretina.media.overlay import draw_overlay, encode_jpeg, fitted
from edgeretina.media.png import encode_mask
from edgeretina.media.sources import open_frames
from edgeretina.media.video_writer import encode_frame, write_video

if TYPE_CHECKING:
    from edgeretina.analyzer import Analyzer
    from edgeretina.measuring import Measurements
    from edgeretina.result import Result

VIDEO_LONGEST_SIDE = 1280  # encoding time grows with the area, and the networks see less than this


class Pipeline:
    """Photographs are shared out, each thread with an analyzer of its own. A stream's frames must be analysed in order,
    so there one other thread decodes, and the rest make masks and overlays.

    `make_analyzer` takes a number of threads. It is called here first, so a bad model fails before anything is written.
    `measure` is applied to photographs only.
    """

    def __init__(
        self,
        make_analyzer: Callable[[int], Analyzer],
        threads: int | None = None,
        overlays: bool = True,
        measure: Callable[[Result], Measurements] | None = None,
    ) -> None:
        self._measure = measure
        self._make_analyzer, self._threads, self._overlays = make_analyzer, threads or 1, overlays
        self.analyzer = make_analyzer(self._threads)
        self._workers = max(1, _usable_cores() // self._threads)
        self._idle: SimpleQueue[Analyzer] = SimpleQueue()
        self._idle.put(self.analyzer)

    def run(self, inputs: Iterable[Input], out: OutputFolder, on_record: Callable[[Record], None]) -> None:
        """An input that cannot be read becomes a record with an `error`. Failing to write ends the run."""

        _keep_freed_memory()

        def report(record: Record) -> None:
            out.append(record.line(self.analyzer))
            on_record(record)

        for is_stream, group in itertools.groupby(inputs, lambda item: item.is_stream):
            named = ((item, out.reserve(item.name)) for item in group)
            if is_stream:
                for item, name in named:
                    self._stream(item, name, out, report)
            else:
                overlap(named, lambda pair: self._photograph(*pair, out), report, self._workers)

    def _photograph(self, item: Input, name: str, out: OutputFolder) -> Record:
        if item.error:
            return Record(item.label, error=item.error)
        try:
            analyzer = self._idle.get_nowait()
        except Empty:
            analyzer = self._make_analyzer(self._threads)
        try:
            result = analyzer.analyze(item.source)
        except InputError as error:
            return Record(item.label, error=str(error))
        finally:
            self._idle.put(analyzer)
        files = _save_masks(result, name, out)
        if self._overlays:
            files["overlay"] = out.save(f"{OVERLAYS}/{name}.jpg", encode_jpeg(draw_overlay(result)))
        record = Record.of(item.label, result, files)
        return dataclasses.replace(record, measurements=self._measure(result)) if self._measure else record

    def _stream(self, item: Input, name: str, out: OutputFolder, report: Callable[[Record], None]) -> None:
        video_file = f"{OVERLAYS}/{name}.webm" if self._overlays else None
        next_index = 0

        def work(result: Result) -> tuple[Record, bytes]:
            files = _save_masks(result, f"{name}.frames/{result.index:06}", out)
            picture = encode_frame(draw_overlay(result, max(size_wh)), size_wh) if video_file else b""
            return Record.of(item.label, result, files, video_file), picture

        def finish(made: tuple[Record, bytes]) -> None:
            nonlocal next_index
            record, picture = made
            if video:
                video.write(picture, record.timestamp_s or 0.0)
            report(record)
            next_index = record.index + 1

        ending: BaseException | None = None
        with ExitStack() as stack:
            try:
                frames = open_frames(item.source)
                if item.is_file:  # a live source has a reader of its own, and must not queue up
                    frames = read_ahead(frames)
                results = self.analyzer.stream(stack.enter_context(closing(frames)))
                if first := next(results, None):
                    size_wh = fitted((first.frame.shape[1], first.frame.shape[0]), VIDEO_LONGEST_SIDE)
                    video = stack.enter_context(write_video(out.promise(video_file), size_wh)) if video_file else None
                    overlap(itertools.chain([first], results), work, finish, self._workers)
            except (InputError, SourceError, KeyboardInterrupt) as error:
                ending = error  # held until the video of the frames so far is complete
        if isinstance(ending, KeyboardInterrupt):
            raise ending
        if ending:
            report(Record(item.label, next_index, error=str(ending)))


def _save_masks(result: Result, name: str, out: OutputFolder) -> dict[str, str]:
    files = {}
    for kind in MASKS:
        if (mask := getattr(result, kind)) is not None:
            files[kind] = out.save(f"{kind}/{name}.png", encode_mask(mask))
    return files


def _keep_freed_memory() -> None:
    """glibc gives freed memory back once it is twice the largest block yet freed, counting blocks up to 32 MiB.

    Left at one frame's size, that has the kernel clear the same pages for every frame: a fifth of a run's CPU time.
    """
    np.empty(31 * 2**20, np.uint8)


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
