"""Programs for the StableHLO reader, and the forms that jaxlib can write them in.

As a script, this writes them to the folders `mlir` and `bytecode`, as seeds for the fuzzer.
"""

import pathlib

import jax
import jax.numpy as jnp
import numpy as np
from jax import export, lax
from jax.extend.mlir import ir
from jax.extend.mlir.dialects import stablehlo
from jax.interpreters.mlir import make_ir_context
from jax.sharding import AbstractMesh, NamedSharding, PartitionSpec


def generic(text):
    with make_ir_context():
        return ir.Module.parse(text).operation.get_asm(
            print_generic_op_form=True, enable_debug_info=True, use_local_scope=True
        )


def bytecode(text, version="1.17.0"):
    with make_ir_context():
        return stablehlo.serialize_portable_artifact(ir.Module.parse(text), version)


def exported(f, *arguments, **options):
    return export.export(jax.jit(f), **options)(*arguments).serialize()


def matrix(rows, columns):
    return np.random.default_rng(rows).standard_normal((rows, columns), np.float32)


def control_flow(x):
    def body(i, y):
        branches = [lambda: y + x, lambda: y * x[i % 2], lambda: -y]
        return lax.switch(i, branches)

    return lax.fori_loop(0, 4, body, x), lax.cond(x[0, 0] > 0, jnp.sum, jnp.max, x)


def indexing(x):
    rows = jnp.argsort(x[:, 0])
    start = jnp.argmax(x[0])
    return (
        x[rows, ::2],
        x.at[rows[:2]].add(1),
        jax.vmap(lambda row, i: row[i % 3])(x, rows),
        lax.dynamic_slice(x, (start, 0), (x.shape[0] - 1, 2)),
        lax.dynamic_update_slice(x, x[:1], (start, 0)),
        lax.pad(x, 0.5, [(1, x.shape[0], 1), (-1, 0, 0)]),
        jnp.concatenate([x, x[::-1]]).T.reshape(-1),
    )


def windows(x):
    image = x[None, :, :, None]
    kernel = jnp.arange(8.0).reshape(2, 2, 1, 2)
    labels = ("NHWC", "HWIO", "NHWC")

    def pool(y):
        return lax.reduce_window(y, -jnp.inf, lax.max, (2, 2), (1, 2), "VALID").sum()

    return (
        lax.conv_general_dilated(image, kernel, (2, 1), "SAME", None, (1, 2), labels),
        jax.grad(pool)(x),
        jnp.cumsum(x, axis=0),
    )


def orders(x):
    k = x.shape[0] - 1
    return lax.top_k(x.T, k), lax.approx_min_k(x.T, k), jnp.sort(x, axis=0), jnp.argmin(x, axis=0)


def algebra(x):
    square = x @ x.T + jnp.eye(x.shape[0])
    return jnp.linalg.cholesky(square), jnp.linalg.solve(square, x), jnp.fft.rfft(x)


def random_numbers(x):
    normal = jax.random.normal(jax.random.key(1), x.shape)
    return x + normal, jax.random.bits(jax.random.key(2, impl="rbg"), x.shape)


def types(x):
    flags = np.arange(x.shape[1] * 50).reshape(50, -1) % 3 == 0
    return (
        x[0] * flags,
        x.astype(jnp.bfloat16) * jnp.bfloat16(1.5),
        x.astype(jnp.int4) + np.array([-8, 7, -1, 0, 3], jnp.int4),
        x + np.array([1 - 2j, np.inf, 0, 1j, 3], np.complex64),
        lax.bitcast_convert_type(x, jnp.uint8),
        lax.reduce_precision(x, 5, 3),
        lax.optimization_barrier((x, x[0] > 0)),
        jnp.nextafter(x, 0),
    )


def sizes(x):
    rows = x.shape[0]
    return (
        x.mean(axis=0),
        jnp.arange(rows // 2 + rows % 3),
        lax.scan(lambda c, r: (c + r, c * rows), x[0], x),
    )


# Each takes a matrix of at least 3 rows and of 5 columns.
FUNCTIONS = [control_flow, indexing, windows, orders, algebra, random_numbers, types, sizes]


def any_rows():
    return jax.ShapeDtypeStruct(export.symbolic_shape("n, 5", constraints=["n >= 3"]), np.float32)


def sharded():
    """For four devices, which get two rows each: twice the sum of all their parts, plus 1."""
    mesh = AbstractMesh((2, 2), ("a", "b"))
    rows = PartitionSpec(("a", "b"))
    total = jax.shard_map(
        lambda x: lax.psum(x, ("a", "b")), mesh=mesh, in_specs=rows, out_specs=PartitionSpec()
    )
    x = jax.ShapeDtypeStruct((8, 5), np.float32, sharding=NamedSharding(mesh, rows))
    return export.export(jax.jit(lambda x: total(x * 2) + 1), platforms=["cpu"])(x)


X = "tensor<2x3xf32>"
SUM = """({ ^bb0(%p: tensor<f64>, %q: tensor<f64>):
  %s = stablehlo.add %p, %q : tensor<f64>
  stablehlo.return %s : tensor<f64> })"""
ZERO = "%zero = stablehlo.constant dense<0.0> : tensor<f32>"

# What JAX never writes: the type of %y, the ops that compute it from %x, and NumPy's way.
BY_HAND = {
    "broadcast": (
        "tensor<4x2x3xf32>",
        f"%y = stablehlo.broadcast %x, sizes = [4] : ({X}) -> tensor<4x2x3xf32>",
        lambda x: np.broadcast_to(x, (4, 2, 3)),
    ),
    "dot": (
        "tensor<2xf32>",
        f"""%v = stablehlo.constant dense<[1.0, 2.0, 0x40400000]> : tensor<3xf32>
        %y = stablehlo.dot %x, %v, precision = [HIGH, HIGH]
          : ({X}, tensor<3xf32>) -> tensor<2xf32>""",
        lambda x: x @ [1, 2, 3],
    ),
    "einsum": (
        "tensor<3x2xf32>",
        f"""%y = stablehlo.einsum %x, %x, config = "ab,ac->ca" : ({X}, {X}) -> tensor<3x2xf32>""",
        lambda x: np.einsum("ab,ac->ca", x, x),
    ),
    "torch_index_select": (
        "tensor<2x2xf32>",
        f"""%i = stablehlo.constant dense<[[2, 0], [1, 1]]> : tensor<2x2xi32>
        %y = "stablehlo.torch_index_select"(%x, %i) {{dim = 1, batch_dims = 1}}
          : ({X}, tensor<2x2xi32>) -> tensor<2x2xf32>""",
        lambda x: np.take_along_axis(x, np.array([[2, 0], [1, 1]]), 1),
    ),
    "wider_reducer": (
        "tensor<2xf64>",
        f"""{ZERO}
        %y = "stablehlo.reduce"(%x, %zero) {SUM} {{dimensions = array<i64: 1>}}
          : ({X}, tensor<f32>) -> tensor<2xf64>""",
        lambda x: x.sum(axis=1, dtype=np.float64),
    ),
    "map_and_if": (
        X,
        f"""%two = stablehlo.constant dense<2.0> : tensor<f32>
        %no = stablehlo.constant dense<false> : tensor<i1>
        %y = "stablehlo.if"(%no) ({{ stablehlo.return %x : {X} }}, {{
          %m = "stablehlo.map"(%x) ({{ ^bb0(%e: tensor<f32>):
            %d = stablehlo.multiply %e, %two : tensor<f32>
            stablehlo.return %d : tensor<f32> }}) {{dimensions = array<i64: 0, 1>}} : ({X}) -> {X}
          stablehlo.return %m : {X} }}) : (tensor<i1>) -> {X}""",
        lambda x: 2 * x,
    ),
    "tuples": (
        X,
        f"""%token = stablehlo.create_token : !stablehlo.token
        %t = stablehlo.tuple %token, %x : tuple<!stablehlo.token, {X}>
        %y = stablehlo.get_tuple_element %t[1] : (tuple<!stablehlo.token, {X}>) -> {X}""",
        lambda x: x,
    ),
    "bounded_size": (
        "tensor<2xf32>",
        f"""{ZERO}
        %n = stablehlo.constant dense<2> : tensor<i32>
        %part = stablehlo.set_dimension_size %x, %n, dim = 1
          : ({X}, tensor<i32>) -> tensor<2x?xf32, #stablehlo.bounds<?, 3>>
        %y = stablehlo.reduce(%part init: %zero) applies stablehlo.add across dimensions = [1]
          : (tensor<2x?xf32, #stablehlo.bounds<?, 3>>, tensor<f32>) -> tensor<2xf32>""",
        lambda x: x[:, :2].sum(axis=1),
    ),
    "complex_to_pred": (
        "tensor<2x3xi1>",
        f"""%re = stablehlo.constant dense<0.0> : {X}
        %z = stablehlo.complex %re, %x : tensor<2x3xcomplex<f32>>
        %y = stablehlo.convert %z : (tensor<2x3xcomplex<f32>>) -> tensor<2x3xi1>""",
        lambda x: np.zeros_like(x, bool),
    ),
    "complex_bits": (
        "tensor<2xcomplex<f32>>",
        """%z = stablehlo.constant dense<(2.0, 0.0)> : tensor<complex<f64>>
        %y = stablehlo.bitcast_convert %z : (tensor<complex<f64>>) -> tensor<2xcomplex<f32>>""",
        lambda x: np.array([2], np.complex128).view(np.complex64),
    ),
    "one_device": (
        "tensor<2x3xf64>",
        f"""%all = "stablehlo.all_gather"(%x)
          {{all_gather_dim = 0, replica_groups = dense<[[0]]> : tensor<1x1xi64>}} : ({X}) -> {X}
        %y = "stablehlo.all_reduce"(%all) {SUM} {{replica_groups = dense<0> : tensor<1x1xi64>}}
          : ({X}) -> tensor<2x3xf64>""",
        lambda x: x,
    ),
    "chlo_broadcast": (
        X,
        f"""%v = chlo.constant dense<[1.0, 2.0]> : tensor<2xf32>
        %y = chlo.broadcast_subtract %x, %v {{broadcast_dimensions = array<i64: 0>}}
          : ({X}, tensor<2xf32>) -> {X}""",
        lambda x: x - [[1], [2]],
    ),
    "chlo_ragged_dot": (
        "tensor<2x2x2xf32>",
        f"""%sizes = stablehlo.constant dense<[1, 2]> : tensor<2xi32>
        %y = "chlo.ragged_dot"(%x, %x, %sizes) {{ragged_dot_dimension_numbers = #chlo.ragged_dot<
          lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1],
          lhs_ragged_dimensions = [1]>}} : ({X}, {X}, tensor<2xi32>) -> tensor<2x2x2xf32>""",
        lambda x: np.stack([part @ part.T for part in (x[:, :1], x[:, 1:])]),
    ),
    "chlo_scan": (
        X,
        f"""%zero = stablehlo.constant dense<0.0> : tensor<2xf32>
        %y, %last = chlo.scan(%x) inits(%zero) dimension=1 {{
        ^bb0(%e: tensor<2xf32>, %sum: tensor<2xf32>):
          %next = stablehlo.add %e, %sum : tensor<2xf32>
          stablehlo.return %next, %next : tensor<2xf32>, tensor<2xf32>
        }} : ({X}, tensor<2xf32>) -> ({X}, tensor<2xf32>)""",
        lambda x: x.cumsum(axis=1),
    ),
}


def module_by_hand(name):
    result, body, _ = BY_HAND[name]
    return f"module {{ func.func @main(%x: {X}) -> {result} {{\n{body}\nreturn %y : {result} }} }}"


def write_seeds():
    texts, binaries = [module_by_hand(name) for name in BY_HAND], []
    binaries += [bytecode(text) for text in texts if "chlo" not in text]
    for function in FUNCTIONS:
        # One result at a time, since a fuzzer gets further with small files.
        for i in range(len(jax.eval_shape(function, matrix(3, 5)))):
            for x in (matrix(3, 5), any_rows()):
                part = jax.jit(lambda x, f=function, i=i: f(x)[i])
                file = export.export(part, platforms=("cpu", "tpu") if i == 0 else None)(x)
                texts += [file.mlir_module(), part.lower(matrix(3, 5)).as_text()]
                binaries += [file.serialize(), file.mlir_module_serialized]
    texts += [generic(text) for text in texts[::3]] + [sharded().mlir_module()]
    binaries.append(sharded().mlir_module_serialized)
    for folder, seeds in (("mlir", [text.encode() for text in texts]), ("bytecode", binaries)):
        pathlib.Path(folder).mkdir(exist_ok=True)
        for i, seed in enumerate(seeds):
            pathlib.Path(folder, f"seed{i}").write_bytes(seed)


if __name__ == "__main__":
    jax.config.update("jax_traceback_in_locations_limit", 1)
    write_seeds()
