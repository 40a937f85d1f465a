"""Runs a JAX simulation through hlojit, and exports it for the command line or a C++ host."""

import jax
import jax.numpy as jnp

import hlojit

State = dict[str, jax.Array]


@hlojit.jit(static_argnames="steps")
def swing(state: State, dt: float, steps: int) -> State:
    def step(_: int, state: State) -> State:
        speed = state["speed"] - dt * jnp.sin(state["angle"])
        return {"angle": state["angle"] + dt * speed, "speed": speed}

    final: State = jax.lax.fori_loop(0, steps, step, state)
    return final


if __name__ == "__main__":
    start = {"angle": jnp.float32(0.01), "speed": jnp.float32(0)}
    # Half a period of a small swing takes pi seconds, and ends on the other side.
    end = swing(start, 1e-3, steps=3142)
    print(f"angle = {end['angle']:.4f}")
    hlojit.export(swing, start, 1e-3, 3142, path="pendulum.hlo")
