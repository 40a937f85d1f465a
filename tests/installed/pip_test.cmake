# pip installs the package from a git URL, and the JAX example runs on it.
if(NOT PYTHON)
  message(STATUS "Skipped: this build has no Python package")
  return()
endif()
snapshot(${work}/hlojit.git)

# pip clones into TMPDIR. Built in the clone's build folder, the sources have the relative paths
# that they have in fetch_content_test.cmake, and the two share objects in the same way.
set(ENV{TMPDIR} ${work})
set(ENV{CCACHE_BASEDIR} ${work})
set(ENV{CC} ${C_COMPILER})
set(ENV{CXX} ${CXX_COMPILER})
set(ENV{LDFLAGS} ${LINKER_FLAGS})
set(ENV{CMAKE_CXX_COMPILER_LAUNCHER} ${LAUNCHER})
expect(0 "Successfully installed hlojit" ${PYTHON} -m pip install --no-index --no-deps
       --no-build-isolation --no-cache-dir --target site -Cbuild-dir=../../build
       -Ccmake.define.HLOJIT_WERROR=${WERROR} -Ccmake.define.CMAKE_DISABLE_PRECOMPILE_HEADERS=ON
       "git+file://${work}/hlojit.git#subdirectory=tools/python")

set(ENV{PYTHONPATH} ${work}/site)
file(COPY ${SOURCE}/examples/jax/pendulum.py DESTINATION ${work})
expect(0 "angle = -0.0100\n" ${PYTHON} pendulum.py)
expect(0 "f32.. -0.0(099|100)" ${hlojit} run pendulum.hlo --input angle=0.01 --input speed=0
       --input dt=0.001)

expect(0 "hlojit [0-9.]+ .2. 5..\n" ${CMAKE_COMMAND} -E env JAX_PLATFORMS=hlojit ${PYTHON} -c "import jax
print(jax.devices()[0].client.platform_version, jax.numpy.linalg.eigvalsh(jax.numpy.diag(
    jax.numpy.array([5., 2]))))")

file(WRITE ${work}/without_jax.py "import sys
sys.modules['jax'] = None
import hlojit
print(hlojit.compile('ENTRY e { x = s32[] parameter(0)  y = add(x, x) }')(21))")
expect(0 "^42\n$" ${PYTHON} without_jax.py)

# Where NumPy has not loaded a liblapack.so.3 already, as PyPI's does not, the package's is used.
file(WRITE ${work}/own_lapack.py "import sys, types
sys.modules['numpy.linalg._umath_linalg'] = types.ModuleType('unused')
import hlojit, numpy
print(hlojit.compile('''ENTRY e { a = f64[2,2] parameter(0)  e = (f64[2,2], f64[2]) custom-call(a),
  custom_call_target=\"Eigh\", backend_config=\"1,1,0,0\" }''')(numpy.array([[2., 1], [1, 2]]))[1])
print(open('/proc/self/maps').read())")
expect(0 "^.1. 3..\n.*site/hlojit/lib/liblapack.so.3" ${PYTHON} own_lapack.py)
