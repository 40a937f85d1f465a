"""A classifier of token sequences in Keras: an embedding, a convolution and an LSTM, with `fit`."""

import os

os.environ["KERAS_BACKEND"] = "jax"

import keras
import numpy as np

keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
tokens = rng.integers(200, size=(4500, 60))
labels = (tokens < 100).mean(axis=1) > 0.5

model = keras.Sequential(
    [
        keras.Input((60,), dtype="int32"),
        keras.layers.Embedding(200, 32),
        keras.layers.Conv1D(48, 5, activation="relu"),
        keras.layers.MaxPooling1D(2),
        keras.layers.LSTM(48),
        keras.layers.Dropout(0.1),
        keras.layers.Dense(1, activation="sigmoid"),
    ]
)
model.compile("adam", "binary_crossentropy", metrics=["accuracy"])
history = model.fit(tokens[:4000], labels[:4000], batch_size=64, epochs=5, verbose=0)
print("losses", *history.history["loss"])
print("held out", *model.evaluate(tokens[4000:], labels[4000:], verbose=0))
