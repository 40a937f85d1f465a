"""tf.functions, against TensorFlow's own results."""

import os
import subprocess

import keras
import numpy as np
import pytest
import tensorflow as tf

import hlojit


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(module, *inputs):
    flags = [f"--input={name}" for name in inputs]
    command = [os.environ["HLOJIT"], "run", module, *flags, "--named-results", "-o", "out.npz"]
    subprocess.run(command, check=True)
    return dict(np.load("out.npz"))


@pytest.mark.parametrize("path", ["step.hlo", "step.pb"])
def test_training_goes_on_from_the_command_line(path):
    layers = [keras.layers.Dense(4), keras.layers.BatchNormalization(), keras.layers.Dense(4)]
    model = keras.Sequential([keras.Input((4,)), *layers])
    optimizer = keras.optimizers.SGD(0.1, momentum=0.5)
    optimizer.build(model.trainable_variables)
    table = tf.constant(np.linspace(0, 1, 300, dtype=np.float32))

    @tf.function
    def step(batch):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean((model(batch["x"], training=True) - batch["y"] * table[-4:]) ** 2)
        optimizer.apply(tape.gradient(loss, model.trainable_variables))
        return {"loss": loss, "nothing": None}

    batch = {key: np.random.default_rng(ord(key)).random((8, 4), np.float32) for key in "xy"}
    np.savez("first.npz", **hlojit.export(step, batch, path=path))
    np.savez("batch.npz", **batch)
    for updates in ([], ["out.npz"], ["out.npz"]):
        state = run(path, "first.npz", *updates, "batch.npz")
        np.testing.assert_allclose(state["result['loss']"], step(batch)["loss"], 1e-4)
    for weight in model.weights:
        np.testing.assert_allclose(state[weight.path], weight.numpy(), 1e-4, 1e-5)


def test_what_decides_a_shape_is_compiled_in():
    reversed_sizes = tf.constant(np.arange(200, dtype=np.int32)[::-1].copy())
    offsets = tf.constant(np.arange(200, dtype=np.int32))

    @tf.function(jit_compile=True)
    def f(first, shape, last, factor=3):
        return tf.reshape(first * factor, shape), tf.fill(
            reversed_sizes[197:198], offsets[7]
        ) - last

    arguments = [tf.constant(x) for x in ([1, 2], [2, 1], [5, 6])]
    with pytest.warns(UserWarning, match="present value of shape$"):
        captured = hlojit.export(f, *arguments, path="f.hlo")
    np.savez("in.npz", first=np.int32([10, 20]), last=np.int32([1, 2]), **captured)
    results = run("f.hlo", "in.npz")
    assert results["result[0]"].tolist() == [[30], [60]]
    assert results["result[1]"].tolist() == [6, 5]


def test_specs_and_variables_of_one_name():
    a, b = tf.Variable(2.0), tf.Variable(5.0)

    @tf.function
    def f(x):
        b.assign_add(x[0])
        return a * x

    captured = hlojit.export(f, tf.TensorSpec([2]), path="f.hlo")
    assert captured == {"Variable": 5, "Variable_1": 2}
    np.savez("in.npz", x=np.float32([1, 3]), **captured)
    results = run("f.hlo", "in.npz")
    assert (results["result"].tolist(), results["Variable"]) == ([2, 6], 6)


def test_a_variable_as_an_argument_and_no_result():
    f = tf.function(lambda total, x: total.assign_add(x, read_value=False) and None)
    assert hlojit.export(f, tf.Variable(0.0), tf.constant(1.0), path="f.hlo") == {}
    assert run("f.hlo", "x=2", "total=3") == {"total": 5}


def test_a_sparse_gradient_does_not_take_the_next_result_s_name():
    table = tf.Variable([[1.0, 2.0], [3.0, 4.0]])

    @tf.function
    def f(i):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(tf.gather(table, i))
        return {"gradient": tape.gradient(loss, table), "loss": loss}

    np.savez("in.npz", i=np.int32([1]), **hlojit.export(f, np.int32([0]), path="f.hlo"))
    results = run("f.hlo", "in.npz")
    assert (results["result['loss']"], results["result['gradient'][0]"].tolist()) == (7, [[1, 1]])


def test_a_keras_model_as_it_is():
    model, x = keras.Sequential([keras.Input((3,)), keras.layers.Dense(2)]), tf.ones((4, 3))
    np.savez("weights.npz", **hlojit.export(model, x, path="f.pb"))
    np.save("x.npy", x)
    np.testing.assert_allclose(run("f.pb", "weights.npz", "x.npy")["result"], model(x), 1e-5, 1e-6)


def test_tensorflow_s_stablehlo_runs():
    f = tf.function(lambda x: tf.nn.softmax(x @ tf.transpose(x)), jit_compile=True)
    x = tf.random.normal((3, 5))
    module = f.experimental_get_compiler_ir(x)(stage="stablehlo")
    np.testing.assert_allclose(hlojit.compile(module)(x.numpy()), f(x), 1e-5, 1e-7)
