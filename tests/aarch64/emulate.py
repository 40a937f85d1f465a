"""`hlojit run`, with an AArch64 object under qemu-user. `tools/dev aarch64` sets it up."""

import argparse
import pathlib
import subprocess
import sys
import tempfile

import numpy as np

import hlojit

ROOT = pathlib.Path(__file__).resolve().parents[2]


def call(*command):
    status = subprocess.run(command).returncode
    if status != 0:
        sys.exit(status)


def main(folder):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["run"])
    parser.add_argument("module", type=pathlib.Path)
    parser.add_argument("--input", action="append", default=[], help="a .npy file")
    parser.add_argument("--output-dir", type=pathlib.Path, required=True)
    parser.add_argument("--cpu", default="aarch64")
    options = parser.parse_args()

    model, program = folder / "m.o", folder / "m"
    flags = ["--emit", "object", "--cpu", options.cpu, "-o", model]
    call(ROOT / "build/hlojit", "compile", options.module, *flags)
    library = ROOT / "build-aarch64/libdriver.a"
    call("aarch64-linux-gnu-g++", model, library, "-l:libsleef.so.3", "-o", program)

    results = hlojit.compile(options.module).results
    contents = [np.load(path).tobytes() for path in options.input]
    contents += [np.zeros(*result).tobytes() for result in results]
    files = [folder / str(i) for i in range(len(contents))]
    for file, data in zip(files, contents, strict=True):
        file.write_bytes(data)
    call("qemu-aarch64", program, str(len(options.input)), *files)

    options.output_dir.mkdir(parents=True, exist_ok=True)
    for i, (shape, dtype) in enumerate(results):
        stored = dtype if dtype.isbuiltin == 1 else f"V{dtype.itemsize}"
        array = np.fromfile(files[len(options.input) + i], stored).reshape(shape)
        np.save(options.output_dir / f"{i}.npy", array)


with tempfile.TemporaryDirectory() as name:
    main(pathlib.Path(name))
