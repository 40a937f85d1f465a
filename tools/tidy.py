"""Runs clang-tidy on all cores, skipping each source that has passed before with the same inputs.

A source's inputs are its compile command, the contents of all that it includes, .clang-tidy and
clang-tidy's version. The checkout's own path is not among them, so checkouts share one cache.
"""

import argparse
import concurrent.futures
import dataclasses
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CLANG_TIDY = "clang-tidy-22"
# CMake makes system headers of those that it precompiles, which would hide their findings.
PRECOMPILED = re.compile(r' -Xclang -include(-pch)? -Xclang ("[^"]*"|\S+)')


@dataclasses.dataclass
class Unit:
    source: Path
    command: list[str]
    inputs: list[Path]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def read_units(build: Path) -> list[Unit]:
    """What the build compiled, with the includes that Ninja recorded."""
    resolve = functools.cache(lambda name: (build / name).resolve())
    inputs: dict[str, list[Path]] = {}
    for record in output_of("ninja", "-C", build, "-t", "deps").strip().split("\n\n"):
        heading, *lines = record.splitlines()
        if heading.endswith("(VALID)"):
            inputs[heading.partition(": #deps")[0]] = [resolve(line.strip()) for line in lines]
    units = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = resolve(entry["file"])
        if not source.is_relative_to(build):
            command = shlex.split(PRECOMPILED.sub("", entry["command"]))
            units.append(Unit(source, command, inputs.get(command[command.index("-o") + 1], [])))
    return units


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def cache_key(unit: Unit, version: str) -> str:
    files = [f"{path} {digest(path)}" for path in [ROOT / ".clang-tidy", *unit.inputs]]
    text = "\n".join([version, *unit.command, *files]).replace(str(ROOT), "")
    return hashlib.sha256(text.encode()).hexdigest()


def check(unit: Unit, build: Path, stamp: Path) -> bool:
    done = subprocess.run(
        [CLANG_TIDY, "--quiet", unit.source, "--", *unit.command[1 : unit.command.index("-o")]],
        cwd=build,
        check=False,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if done.returncode != 0:
        print(done.stdout, end="", flush=True)
    elif unit.inputs:  # Without them, a change would go unnoticed.
        stamp.touch()
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="an up-to-date Ninja build")
    parser.add_argument("cache", type=Path, help="the folder that records what has passed")
    parser.add_argument("files", type=Path, nargs="+", help="check the sources that read these")
    options = parser.parse_args()
    build = options.build.resolve()
    files = {path.resolve() for path in options.files}
    units = [u for u in read_units(build) if files.intersection([u.source, *u.inputs])]
    version = output_of(CLANG_TIDY, "--version")
    options.cache.mkdir(parents=True, exist_ok=True)
    with concurrent.futures.ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        checks = [
            pool.submit(check, unit, build, stamp)
            for unit in units
            if not (stamp := options.cache / cache_key(unit, version)).exists()
        ]
    failed = sum(not done.result() for done in checks)
    print(f"clang-tidy: {len(units)} sources, {len(checks)} not cached, {failed} with findings")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
