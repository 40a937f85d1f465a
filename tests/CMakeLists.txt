find_package(GTest REQUIRED)

# One test program for each folder, linked against no more than that folder needs.
function(hlojit_tests folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  if(NOT sources)
    return()
  endif()
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE ${ARGN} GTest::gmock GTest::gtest_main)
  target_compile_options(${folder}_tests PRIVATE -O0)
  add_test(NAME ${folder} COMMAND ${folder}_tests)
endfunction()

hlojit_tests(hlo hlojit_hlo)
hlojit_link_llvm(hlo_tests support)
# These fork, and so cannot share a program with tests that start threads.
hlojit_tests(fuzz hlojit_fuzzer hlojit_tensors)
target_compile_definitions(fuzz_tests PRIVATE HLOJIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_test(NAME quick_fuzz COMMAND hlojit_fuzz --count 300)
hlojit_tests(passes hlojit_passes hlojit_runtime)
target_compile_definitions(passes_tests PRIVATE HLOJIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
hlojit_tests(runtime hlojit_runtime)
hlojit_tests(codegen hlojit_codegen)
hlojit_link_llvm(codegen_tests core)

add_executable(math_accuracy benchmarks/math_accuracy.cc)
target_link_libraries(math_accuracy PRIVATE hlojit_codegen)
hlojit_link_llvm(math_accuracy core)

hlojit_tests(tools hlojit_inspect)
add_dependencies(tools_tests hlojit)
target_compile_definitions(tools_tests PRIVATE HLOJIT_PROGRAM="$<TARGET_FILE:hlojit>"
                           HLOJIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# Benchmarks are built with the tests, but ctest does not run them.
find_package(benchmark REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS benchmarks/*_benchmark.cc)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE hlojit_codegen benchmark::benchmark_main)
endforeach()

foreach(name planted outdated)
  add_library(${name}_plugin MODULE plugins/${name}.cc)
  target_link_libraries(${name}_plugin PRIVATE hlojit_plugin)
endforeach()
target_link_options(outdated_plugin PRIVATE LINKER:-z,lazy)
add_test(NAME plugins COMMAND ${CMAKE_COMMAND} -DBUILD=${PROJECT_BINARY_DIR}
         -DSOURCE=${PROJECT_SOURCE_DIR} -DCOMPILER=${CMAKE_CXX_COMPILER}
         -DGENERATOR=${CMAKE_GENERATOR} -DPLANTED=$<TARGET_FILE:planted_plugin>
         -DOUTDATED=$<TARGET_FILE:outdated_plugin>
         -P ${CMAKE_CURRENT_SOURCE_DIR}/plugins/plugins_test.cmake)

# Not built by default: it is here so that the linters know how these files compile.
add_library(example_plugin OBJECT EXCLUDE_FROM_ALL ../examples/pass_plugin/slice_first.cc
            ../examples/pass_plugin/slice_first_test.cc plugins/host/host.cc)
target_link_libraries(example_plugin PRIVATE hlojit_plugin GTest::gtest)
