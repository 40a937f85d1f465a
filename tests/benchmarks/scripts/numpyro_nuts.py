"""A hierarchical logistic regression, sampled with NumPyro's NUTS."""

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.infer import MCMC, NUTS, Predictive

rng = np.random.default_rng(0)
groups, x = rng.integers(30, size=3000), rng.normal(size=(3000, 8)).astype("f4")
logits = x @ np.linspace(-1, 1, 8) + rng.normal(size=30)[groups]
outcomes = rng.random(3000) < 1 / (1 + np.exp(-logits))


def model(outcomes=None):
    spread = numpyro.sample("spread", dist.HalfNormal(2))
    with numpyro.plate("groups", 30):
        offsets = numpyro.sample("offsets", dist.Normal(0, spread))
    weights = numpyro.sample("weights", dist.Normal(0, 2).expand([8]))
    numpyro.sample("outcomes", dist.Bernoulli(logits=x @ weights + offsets[groups]), obs=outcomes)


mcmc = MCMC(
    NUTS(model),
    num_warmup=1000,
    num_samples=2000,
    num_chains=2,
    chain_method="sequential",
    progress_bar=False,
)
mcmc.run(jax.random.key(0), outcomes)
samples = mcmc.get_samples()
print("spread", samples["spread"].mean())
print("weights", *samples["weights"].mean(0))
print("rate", Predictive(model, samples)(jax.random.key(1))["outcomes"].mean())
