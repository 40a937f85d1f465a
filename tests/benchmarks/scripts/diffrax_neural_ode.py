"""A neural ODE, fitted to a predator and its prey through Diffrax's adaptive solver."""

import diffrax
import equinox as eqx
import jax
import jax.numpy as jnp
import optax

times = jnp.linspace(0, 4, 30)


def solve(field, start):
    return diffrax.diffeqsolve(
        diffrax.ODETerm(lambda t, y, args: field(y)),
        diffrax.Tsit5(),
        times[0],
        times[-1],
        0.1,
        start,
        saveat=diffrax.SaveAt(ts=times),
        stepsize_controller=diffrax.PIDController(rtol=1e-4, atol=1e-6),
    ).ys


def populations(y):
    return jnp.stack([y[0] * (1 - y[1]), y[1] * (y[0] - 1)])


starts = jax.random.uniform(jax.random.key(0), (32, 2), minval=0.6, maxval=1.6)
observed = jax.vmap(lambda start: solve(populations, start))(starts)
model = eqx.nn.MLP(2, 2, 64, 2, jax.nn.softplus, key=jax.random.key(1))
optimizer = optax.adabelief(3e-3)
state = optimizer.init(eqx.filter(model, eqx.is_array))


@eqx.filter_jit
def step(model, state):
    def loss(model):
        return jnp.mean((jax.vmap(lambda start: solve(model, start))(starts) - observed) ** 2)

    value, gradients = eqx.filter_value_and_grad(loss)(model)
    updates, state = optimizer.update(gradients, state)
    return eqx.apply_updates(model, updates), state, value


for i in range(500):
    model, state, loss = step(model, state)
    if i in (0, 10, 499):
        print("loss", loss)
print("end", *solve(model, jnp.array([1.3, 0.8]))[-1])
