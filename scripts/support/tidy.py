"""Runs clang-tidy on all cores, and skips a source that has passed before with the same headers and settings.

Usage, from the root of the checkout: tidy.py BUILD_DIR CACHE_DIR FILE...
"""

import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

INCLUDE = re.compile(r'^\s*#\s*include\s+"([^"]+)"', re.MULTILINE)


@cache
def direct_includes(file: Path) -> list[Path]:
    names = INCLUDE.findall(file.read_text())
    return [path for name in names for path in (Path(name), file.parent / name) if path.is_file()]


def with_includes(source: Path) -> set[Path]:
    """The source, and every header of the project that it reaches."""
    found, waiting = set(), [source]
    while waiting:
        if (file := waiting.pop()) not in found:
            found.add(file)
            waiting += direct_includes(file)
    return found


def compile_commands(build: Path) -> dict[Path, str]:
    """By path from the root, and without the checkout's location, so that all checkouts share results."""
    root = Path.cwd()
    commands = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        command = entry["command"].replace(" -Werror", "").replace(str(build.resolve()), "").replace(str(root), "")
        commands[Path(os.path.relpath(Path(entry["file"]).resolve(), root))] = command
    return commands


def sources_covering(files: list[Path], built: list[Path]) -> list[Path]:
    """A header is checked through a source that includes it."""
    sources = [file for file in files if file in built]
    for header in (file for file in files if file.suffix == ".h"):
        if not any(header in with_includes(source) for source in sources):
            sources += [source for source in built if header in with_includes(source)][:1]
    return sources


def fingerprint(source: Path, settings: str) -> str:
    digest = hashlib.sha256(settings.encode())
    configurations = [folder / ".clang-tidy" for folder in source.parents if (folder / ".clang-tidy").exists()]
    for file in configurations + sorted(with_includes(source)):
        digest.update(hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()


def main() -> int:
    build, passed, *files = map(Path, sys.argv[1:])
    passed.mkdir(parents=True, exist_ok=True)
    commands = compile_commands(build)
    version = subprocess.check_output(["clang-tidy", "--version"], text=True).split("Default target")[0]

    def check(source: Path) -> bool:
        stamp = passed / fingerprint(source, version + commands[source])
        if stamp.exists():
            return True
        command = ["clang-tidy", "--quiet", "--extra-arg=-Wno-error", "-p", str(build), str(source)]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            print(result.stdout or result.stderr, end="", flush=True)
            return False
        stamp.touch()
        return True

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(check, sources_covering(files, list(commands))))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
