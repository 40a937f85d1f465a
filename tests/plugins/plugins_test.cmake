# Installs hlojit, builds the example plugin against that copy, and uses plugins as a user does.
# Takes BUILD, SOURCE, COMPILER, GENERATOR, PLANTED and OUTDATED.
set(work ${BUILD}/tests/plugins_test)
set(hlojit ${work}/prefix/bin/hlojit)
set(plugin ${work}/example/slice_first.so)
set(model ${SOURCE}/examples/pass_plugin/last_row.hlo)

# Runs a command, which must exit with `status` and print something that matches `pattern`.
function(expect status pattern)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY ${work} RESULT_VARIABLE found
                  OUTPUT_VARIABLE output ERROR_VARIABLE output)
  if(NOT found STREQUAL status OR NOT output MATCHES "${pattern}")
    message(FATAL_ERROR "${ARGN}\nexpected ${status} and '${pattern}', found ${found}:\n${output}")
  endif()
endfunction()

function(build project folder)
  expect(0 "Generating done" ${CMAKE_COMMAND} -S ${SOURCE}/${project} -B ${folder} -G ${GENERATOR}
         -DCMAKE_CXX_COMPILER=${COMPILER} -DCMAKE_PREFIX_PATH=${work}/prefix ${ARGN})
  expect(0 "Linking" ${CMAKE_COMMAND} --build ${folder})
endfunction()

file(REMOVE_RECURSE ${work})
file(MAKE_DIRECTORY ${work})
expect(0 "Installing" ${CMAKE_COMMAND} --install ${BUILD} --prefix ${work}/prefix)

# The installed headers need none that is not installed.
file(GLOB_RECURSE headers ${work}/prefix/include/*.h)
foreach(header ${headers})
  file(STRINGS ${header} includes REGEX "^#include \"(hlojit|llvm)/")
  list(TRANSFORM includes REPLACE "^#include \"(.*)\"$" "${work}/prefix/include/\\1")
  foreach(included ${includes})
    if(NOT EXISTS ${included})
      message(FATAL_ERROR "${header} needs ${included}")
    endif()
  endforeach()
endforeach()

build(examples/pass_plugin example -DBUILD_TESTING=ON)
expect(0 "PASSED.* 2 tests" ${work}/example/slice_first_test)

expect(0 "sum-widening +Accumulates.*slice-first +Computes"
       ${hlojit} opt --load ${plugin} --list-passes)
expect(0 "f32.1,128. dot" ${hlojit} opt --load ${plugin} --passes slice-first --check ${model})
expect(0 "f32.256,128. dot" ${hlojit} compile --emit hlo ${model})
expect(0 "f32.1,128. dot" ${hlojit} compile --emit hlo --load ${plugin} ${model})
expect(0 "check passed" ${hlojit} run --load ${plugin} --check ${model})
expect(0 "run_seconds" ${hlojit} bench --load ${plugin} --seconds 0 --json ${model})

file(WRITE ${work}/zero.hlo "ENTRY main { x = f32[] parameter(0) y = add(x, f32[] constant(0)) }")
set(planted ${hlojit} opt zero.hlo --load ${PLANTED} --passes cse,drop-zeros,dce --check)
expect(1 "pass 'drop-zeros' changes a result.*is -0.*expected 0.*x = f32.. -0" ${planted})
expect(0 "pass 'drop-zeros' changes a result"
       ${hlojit} shrink zero.hlo --load ${PLANTED} --passes drop-zeros -o shrunk.hlo)
expect(0 "check passed" ${planted} --input x=1)
expect(1 "check failed" ${hlojit} run zero.hlo --load ${PLANTED} --check --input x=-0.0)

expect(1 "built for hlojit 0.0.1" ${hlojit} opt zero.hlo --load ${OUTDATED})
expect(1 "cannot load the plugin" ${hlojit} opt zero.hlo --load zero.hlo)
expect(1 "no option 'trips'" ${hlojit} run zero.hlo --pass-option unroll:trips=1)
expect(2 "MODULE" ${hlojit} opt)

build(tests/plugins/host host)
expect(0 "sum 0" ${work}/host/host)
expect(0 "sum -0" ${work}/host/host ${PLANTED})
