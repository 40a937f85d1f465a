"""These tests run JAX on the PJRT plugin. NumPy gives their expected values."""

import os
import subprocess
import sys

import pytest

os.environ["JAX_PLATFORMS"] = "hlojit"
os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=4"


@pytest.fixture
def script(tmp_path):
    """Runs a program in a process of its own, and gives its exit status and all that it printed."""

    def run(source, **environment):
        done = subprocess.run(
            [sys.executable, "-c", "import jax, jax.numpy as jnp, numpy as np\n" + source],
            env=os.environ | environment,
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=120,
        )
        return done.returncode, done.stdout

    return run
