"""A Gaussian process in tinygp, whose hyperparameters Optax fits, and which then predicts."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
from tinygp import GaussianProcess, kernels

jax.config.update("jax_enable_x64", True)
rng = np.random.default_rng(0)
times = np.sort(rng.uniform(0, 30, 500))
values = np.sin(2 * times) * np.exp(-times / 40) + 0.05 * times + 0.1 * rng.normal(size=500)


def process(logs):
    p = jax.tree.map(jnp.exp, logs)
    season = kernels.ExpSineSquared(p["period"], gamma=p["gamma"]) * kernels.ExpSquared(p["decay"])
    kernel = p["trend"] * kernels.Matern52(p["length"]) + p["season"] * season
    return GaussianProcess(kernel, times, diag=p["noise"])


start = {
    "period": 3.1,
    "gamma": 1,
    "decay": 30,
    "trend": 1,
    "length": 20,
    "season": 1,
    "noise": 0.1,
}
logs = {name: jnp.log(float(value)) for name, value in start.items()}
optimizer = optax.adam(0.03)
state = optimizer.init(logs)


@jax.jit
def step(logs, state):
    loss, gradients = jax.value_and_grad(lambda p: -process(p).log_probability(values))(logs)
    updates, state = optimizer.update(gradients, state)
    return optax.apply_updates(logs, updates), state, loss


for i in range(200):
    logs, state, loss = step(logs, state)
    if i in (0, 199):
        print("loss", loss)
posterior = process(logs).condition(values, np.linspace(0, 35, 300)).gp
print("period", jnp.exp(logs["period"]))
print("mean", *posterior.loc[::100], "deviation", *jnp.sqrt(posterior.variance[::100]))
