"""A recurrent classifier in Equinox, with a check at run time, which is a callback."""

import equinox as eqx
import jax
import jax.numpy as jnp
import optax


class Classifier(eqx.Module):
    cell: eqx.nn.GRUCell
    head: eqx.nn.MLP

    def __init__(self, key):
        first, second = jax.random.split(key)
        self.cell = eqx.nn.GRUCell(2, 48, key=first)
        self.head = eqx.nn.MLP(48, 3, 32, 1, key=second)

    def __call__(self, sequence):
        hidden, _ = jax.lax.scan(lambda h, x: (self.cell(x, h), None), jnp.zeros(48), sequence)
        return self.head(hidden)


def spirals(key, count):
    kinds, phases, noise = jax.random.split(key, 3)
    labels = jax.random.randint(kinds, (count,), 0, 3)
    angles = (labels[:, None] + 2) * jnp.linspace(0, 2, 60) + 6 * jax.random.uniform(
        phases, (count, 1)
    )
    points = jnp.stack([jnp.sin(angles), jnp.cos(angles)], -1)
    return points + 0.5 * jax.random.normal(noise, points.shape), labels


model = Classifier(jax.random.key(0))
optimizer = optax.adam(3e-3)
state = optimizer.init(eqx.filter(model, eqx.is_array))


@eqx.filter_jit
def step(model, state, x, labels):
    def loss(model):
        return optax.softmax_cross_entropy_with_integer_labels(jax.vmap(model)(x), labels).mean()

    value, gradients = eqx.filter_value_and_grad(loss)(model)
    value = eqx.error_if(value, ~jnp.isfinite(value), "the loss is not finite")
    updates, state = optimizer.update(gradients, state)
    return eqx.apply_updates(model, updates), state, value


for i in range(1000):
    model, state, loss = step(model, state, *spirals(jax.random.key(i), 64))
    if i in (0, 10):
        print("loss", loss)
x, labels = spirals(jax.random.key(-1), 2000)
print("accuracy", (jax.vmap(model)(x).argmax(-1) == labels).mean())
