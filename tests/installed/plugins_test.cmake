# Builds the example plugin, and uses plugins as a user does.
set(plugin ${work}/example/slice_first.so)
set(model ${work}/example_source/last_row.hlo)

build(examples/pass_plugin example -DBUILD_TESTING=ON)
expect(0 "PASSED.* 2 tests" ${work}/example/slice_first_test)

expect(0 "sum-widening +Accumulates.*slice-first +Computes"
       ${hlojit} opt --load ${plugin} --list-passes)
expect(0 "f32.1,128. dot" ${hlojit} opt --load ${plugin} --passes slice-first --check ${model})
expect(0 "f32.256,128. dot" ${hlojit} compile --emit hlo ${model})
expect(0 "f32.1,128. dot" ${hlojit} compile --emit hlo --load ${plugin} ${model})
expect(0 "check passed" ${hlojit} run --load ${plugin} --check ${model})
expect(0 "run_seconds" ${hlojit} bench --load ${plugin} --seconds 0 --json ${model})

build(examples/float_support floats)
expect(0 "f32.8,16. dot.x, w.*bf16.8,16. add.*f32.8,16. tanh"
       ${hlojit} opt floats_source/layer.hlo --load floats/accelerator.so --passes accelerator-bf16
       --check)

file(WRITE ${work}/zero.hlo "ENTRY main { x = f32[] parameter(0) y = add(x, f32[] constant(0)) }")
set(planted ${hlojit} opt zero.hlo --load ${PLANTED} --passes cse,drop-zeros,dce --check)
expect(1 "pass 'drop-zeros' changes a result.*is -0.*expected 0.*x = f32.. -0" ${planted})
expect(0 "pass 'drop-zeros' changes a result"
       ${hlojit} shrink zero.hlo --load ${PLANTED} --passes drop-zeros -o shrunk.hlo)
expect(0 "check passed" ${planted} --input x=1)
expect(1 "check failed" ${hlojit} run zero.hlo --load ${PLANTED} --check --input x=-0.0)

expect(1 "built for hlojit 0.0.1" ${hlojit} opt zero.hlo --load ${OUTDATED})
expect(1 "headers 000000000000.*build it again" ${hlojit} opt zero.hlo --load ${OTHER_HEADERS})
expect(1 "cannot load the plugin" ${hlojit} opt zero.hlo --load zero.hlo)
expect(1 "no option 'trips'" ${hlojit} run zero.hlo --pass-option unroll:trips=1)
expect(2 "MODULE" ${hlojit} opt)

build(tests/installed/plugins/host host)
expect(0 "sum 0" ${work}/host/host)
expect(0 "sum -0" ${work}/host/host ${PLANTED})
