"""Exports a data-parallel training step for N devices, as step.hlo, and its inputs as shards.npz.

    python export.py 4
    hlojit run step.hlo --devices 4 --input shards.npz --input steps=200

The first result is the loss, which is the same on any number of devices.
"""

# JAX has not annotated all of its functions.
# mypy: allow-untyped-calls

import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import PartitionSpec as P

Weights = dict[str, jax.Array]


def mean_loss(weights: Weights, x: jax.Array, y: jax.Array) -> jax.Array:
    prediction = jnp.tanh(x @ weights["hidden"]) @ weights["output"]
    loss = jnp.mean((prediction - y) ** 2)
    return jnp.asarray(jax.lax.pmean(loss, "batch"))


def train(weights: Weights, x: jax.Array, y: jax.Array, steps: jax.Array) -> list[object]:
    """Each device has a share of the batch. The gradient of the mean becomes an all-reduce."""

    def step(_: int, weights: Weights) -> Weights:
        gradient = jax.grad(mean_loss)(weights, x, y)
        return {name: weights[name] - 0.05 * gradient[name] for name in weights}

    weights = jax.lax.fori_loop(0, steps, step, weights)
    return [mean_loss(weights, x, y), weights]


def main(devices: int) -> None:
    jax.config.update("jax_num_cpu_devices", devices)
    random = np.random.default_rng(0)
    x = random.normal(size=(256, 8)).astype(np.float32)
    y = np.sin(x[:, :1] + x[:, 1:2])
    weights = {
        "hidden": random.normal(size=(8, 32)).astype(np.float32) / 3,
        "output": random.normal(size=(32, 1)).astype(np.float32) / 6,
    }

    mesh = jax.sharding.Mesh(jax.devices(), ["batch"])
    sharded = jax.shard_map(
        train, mesh=mesh, in_specs=(P(), P("batch"), P("batch"), P()), out_specs=P()
    )
    # Compiling runs XLA's partitioner, which leaves the module that each device runs.
    compiled = jax.jit(sharded).lower(weights, x, y, np.int32(0)).compile()
    Path("step.hlo").write_text(compiled.as_text() or "")
    np.savez(
        "shards.npz",
        hidden=np.stack([weights["hidden"]] * devices),
        output=np.stack([weights["output"]] * devices),
        x=np.stack(np.split(x, devices)),
        y=np.stack(np.split(y, devices)),
    )


if __name__ == "__main__":
    main(int(sys.argv[1]))
