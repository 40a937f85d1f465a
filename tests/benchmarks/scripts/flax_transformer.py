"""A small language model in Flax NNX, which is trained and then sampled token by token."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx

VOCABULARY, LENGTH, WIDTH = 50, 48, 64


class Block(nnx.Module):
    def __init__(self, rngs):
        self.before_attention = nnx.LayerNorm(WIDTH, rngs=rngs)
        self.attention = nnx.MultiHeadAttention(4, WIDTH, decode=False, rngs=rngs)
        self.before_mlp = nnx.LayerNorm(WIDTH, rngs=rngs)
        self.up = nnx.Linear(WIDTH, 4 * WIDTH, rngs=rngs)
        self.down = nnx.Linear(4 * WIDTH, WIDTH, rngs=rngs)

    def __call__(self, x, mask):
        x += self.attention(self.before_attention(x), mask=mask)
        return x + self.down(nnx.gelu(self.up(self.before_mlp(x))))


class Model(nnx.Module):
    def __init__(self, rngs):
        self.tokens = nnx.Embed(VOCABULARY, WIDTH, rngs=rngs)
        self.positions = nnx.Embed(LENGTH, WIDTH, rngs=rngs)
        self.blocks = nnx.List([Block(rngs) for _ in range(3)])
        self.head = nnx.Linear(WIDTH, VOCABULARY, rngs=rngs)

    def __call__(self, tokens):
        x = self.tokens(tokens) + self.positions(jnp.arange(LENGTH))
        for block in self.blocks:
            x = block(x, nnx.make_causal_mask(tokens))
        return self.head(x)


rng = np.random.default_rng(0)


def sequences(count):
    starts, strides = rng.integers(VOCABULARY, size=(count, 1)), rng.integers(1, 5, size=(count, 1))
    return (starts + strides * np.arange(LENGTH + 1)) % VOCABULARY


model = Model(nnx.Rngs(0))
schedule = optax.warmup_cosine_decay_schedule(0, 3e-3, 20, 300)
chain = optax.chain(optax.clip_by_global_norm(1), optax.adamw(schedule))
optimizer = nnx.Optimizer(model, chain, wrt=nnx.Param)


@nnx.jit
def step(model, optimizer, tokens):
    def loss(model):
        logits = model(tokens[:, :-1])
        return optax.softmax_cross_entropy_with_integer_labels(logits, tokens[:, 1:]).mean()

    value, gradients = nnx.value_and_grad(loss)(model)
    optimizer.update(model, gradients)
    return value


@nnx.jit
def extend(model, tokens, i):
    return tokens.at[:, i].set(model(tokens)[:, i - 1].argmax(-1))


for i in range(300):
    loss = step(model, optimizer, sequences(32))
    if i in (0, 10, 299):
        print("loss", loss)
truth = jnp.asarray(sequences(16)[:, :-1])
tokens = truth.at[:, 4:].set(0)
for i in range(4, LENGTH):
    tokens = extend(model, tokens, i)
print("right", jax.device_get((tokens == truth).mean()))
