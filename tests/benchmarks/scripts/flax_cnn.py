"""A convolutional classifier with batch norm and dropout, in Flax Linen with Optax."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax


class Net(nn.Module):
    @nn.compact
    def __call__(self, x, train):
        for features in (16, 32, 32):
            x = nn.Conv(features, (3, 3))(x)
            x = nn.relu(nn.BatchNorm(use_running_average=not train, momentum=0.9)(x))
            x = nn.max_pool(x, (2, 2), (2, 2))
        x = nn.relu(nn.Dense(128)(x.reshape(len(x), -1)))
        return nn.Dense(10)(nn.Dropout(0.2, deterministic=not train)(x))


rng = np.random.default_rng(0)
patterns = rng.normal(size=(10, 28, 28, 1))


def batch(size):
    labels = rng.integers(10, size=size)
    return (0.3 * patterns[labels] + rng.normal(size=(size, 28, 28, 1))).astype("f4"), labels


net = Net()
variables = net.init(jax.random.key(0), batch(1)[0], train=False)
params, stats = variables["params"], variables["batch_stats"]
optimizer = optax.adamw(optax.cosine_decay_schedule(2e-3, 300))
state = optimizer.init(params)


@jax.jit
def step(params, stats, state, key, images, labels):
    def loss(params):
        variables = {"params": params, "batch_stats": stats}
        logits, new = net.apply(variables, images, True, rngs=key, mutable=["batch_stats"])
        return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean(), new

    (value, new), gradients = jax.value_and_grad(loss, has_aux=True)(params)
    updates, state = optimizer.update(gradients, state, params)
    return optax.apply_updates(params, updates), new["batch_stats"], state, value


for i in range(300):
    params, stats, state, loss = step(params, stats, state, jax.random.key(i), *batch(64))
    if i in (0, 5):
        print("loss", loss)
images, labels = batch(1000)
logits = net.apply({"params": params, "batch_stats": stats}, images, train=False)
print("accuracy", jnp.mean(logits.argmax(-1) == labels))
