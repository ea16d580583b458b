#!/usr/bin/env python3
"""Runs a compiled model on a USB camera or a video file, and prints what it finds. Needs opencv-python-headless.

The core runs one frame while the next is read and prepared, and the last is drawn.
"""

import argparse
import time
from collections.abc import Iterator
from typing import Any

import cv2
import systola


def frames_of(video: cv2.VideoCapture) -> Iterator[Any]:
    while (frame := video.read()[1]) is not None:
        yield frame


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tmodel", help="compiled with its picture options, such as --detect yolov8")
    parser.add_argument("source", nargs="?", default="0", help="a camera's number, or a video file; by default 0")
    parser.add_argument("--device", choices=("emulator", "rtl", "board"), default="emulator")
    parser.add_argument("--record", metavar="FILE.avi", help="write the drawn frames as a video")
    options = parser.parse_args()

    video = cv2.VideoCapture(int(options.source) if options.source.isdigit() else options.source)
    if not video.isOpened():
        raise SystemExit(f"cannot open {options.source}; give a camera's number or a video file")
    recording = None
    with systola.Session(options.tmodel, options.device) as session:
        start = time.perf_counter()
        for count, result in enumerate(session.stream(frames_of(video), bgr=True), 1):
            names = ", ".join(seen.name for seen in result.objects or result.classes[:1])
            print(f"frame {count}, {count / (time.perf_counter() - start):.1f} a second: {names}")
            if not options.record:
                continue
            drawing = result.draw()
            if recording is None:
                codec, rate = cv2.VideoWriter.fourcc(*"MJPG"), video.get(cv2.CAP_PROP_FPS) or 30
                recording = cv2.VideoWriter(options.record, codec, rate, drawing.shape[1::-1])
            if not recording.isOpened():
                raise SystemExit(f"cannot write {options.record}; name an .avi file in a folder that exists")
            recording.write(drawing)
    if recording is not None:
        recording.release()


if __name__ == "__main__":
    main()
