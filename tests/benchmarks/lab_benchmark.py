"""What hlojit.diagnose costs beside its compiling, in plain calls.

    tools/dev python tests/benchmarks/lab_benchmark.py [--fresh-pages] MODULE.hlo...

A plain call is timed on memory that exists already. So is the diagnosis, unless --fresh-pages.
A MODULE.json beside a module may give the `scales` of its random arguments.
"""

import argparse
import ctypes
import json
import pathlib
import statistics
import time

import numpy as np

import hlojit

ROUNDS = 5


def random_arguments(path, specs):
    random = np.random.default_rng(0)
    notes = path.with_suffix(".json")
    scales = json.loads(notes.read_text())["scales"] if notes.exists() else [1] * len(specs)
    return [
        np.asarray(
            random.integers(0, scale, spec.shape)
            if spec.dtype.kind in "iub"
            else random.normal(0, scale, spec.shape)
        ).astype(spec.dtype)
        for spec, scale in zip(specs, scales, strict=True)
    ]


def time_call(executable, arguments):
    seconds = []
    for _ in range(9):
        start = time.perf_counter()
        executable(*arguments)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def keep_freed_memory():
    m_trim_threshold, m_mmap_max = -1, -4  # From glibc's malloc.h.
    libc = ctypes.CDLL(None)
    libc.mallopt(m_trim_threshold, 2**31 - 1)
    libc.mallopt(m_mmap_max, 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="+", type=pathlib.Path)
    parser.add_argument("--fresh-pages", action="store_true")
    options = parser.parse_args()
    if not options.fresh_pages:
        keep_freed_memory()
    ratios = []
    for path in options.modules:
        executable = hlojit.compile(path)
        arguments = random_arguments(path, executable.arguments)
        rounds = [
            (time_call(executable, arguments), hlojit.diagnose(path, *arguments))
            for _ in range(ROUNDS)
        ]
        plain = statistics.median(seconds for seconds, _ in rounds)
        running = statistics.median(found.run_seconds for _, found in rounds)
        compiling = statistics.median(found.compile_seconds for _, found in rounds)
        ratios.append(running / plain)
        print(
            f"{path.stem:28} call {plain * 1e3:6.1f} ms  diagnosis {running * 1e3:7.1f} ms"
            f" {ratios[-1]:5.1f}x  compiling {compiling:5.2f} s",
            flush=True,
        )
    print(f"geometric mean {statistics.geometric_mean(ratios):.1f}x")


if __name__ == "__main__":
    main()
