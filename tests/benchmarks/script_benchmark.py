"""Runs each script in scripts/ on stock JAX and on hlojit, in turns, from start to exit.

Both have to print the same numbers. Training and sampling amplify the last bits in which the two
differ, so the tolerance is wide. docs/performance.md lists the libraries that the scripts need.
"""

import os
import pathlib
import re
import subprocess
import sys
import time

import numpy as np

ROUNDS = 2


def run(script, platform):
    start = time.perf_counter()
    output = subprocess.check_output(
        [sys.executable, script], env=os.environ | {"JAX_PLATFORMS": platform}, text=True
    )
    numbers = [float(word) for word in re.findall(r"-?\d[\d.]*(?:e-?\d+)?|nan", output)]
    return time.perf_counter() - start, np.array(numbers)


ratios = []
for script in sys.argv[1:] or sorted(pathlib.Path(__file__).with_name("scripts").glob("*.py")):
    rounds = [(run(script, "cpu"), run(script, "hlojit")) for _ in range(ROUNDS)]
    (stock, expected), (ours, found) = (
        min(runs, key=lambda r: r[0]) for runs in zip(*rounds, strict=True)
    )
    assert expected.size > 0
    np.testing.assert_allclose(found, expected, rtol=0.02, atol=0.01, equal_nan=False)
    ratios.append(ours / stock)
    print(
        f"{pathlib.Path(script).stem:20} {stock:6.1f} s {ours:6.1f} s {ratios[-1]:6.2f}",
        f"  largest difference {np.abs(found - expected).max():.1e}",
    )
print(f"geometric mean {np.exp(np.mean(np.log(ratios))):.3f}")
