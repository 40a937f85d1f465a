find_package(GTest REQUIRED)
find_package(benchmark REQUIRED)

# One test program for each folder, linked against no more than that folder needs.
function(hlojit_tests folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE ${ARGN} GTest::gmock GTest::gtest_main)
  target_compile_options(${folder}_tests PRIVATE -O0)
  hlojit_precompile(${folder}_tests gmock/gmock.h)
  add_test(NAME ${folder} COMMAND ${folder}_tests)
endfunction()

# Starts any number of ranks on this machine, whose messages go through its loopback.
if(TARGET hlojit_mpi)
  set(mpirun "${MPIEXEC_EXECUTABLE} --allow-run-as-root --oversubscribe --bind-to none \
--mca pml ob1 --mca btl self,tcp --mca btl_tcp_if_include lo")
endif()

# Runs pytest with the package in the build folder.
function(hlojit_python_test name path)
  add_test(NAME ${name} COMMAND ${Python_EXECUTABLE} -B -m pytest -q -p no:cacheprovider
           ${CMAKE_CURRENT_SOURCE_DIR}/${path})
  set_tests_properties(${name} PROPERTIES LABELS packages ENVIRONMENT
    "HLOJIT=${PROJECT_BINARY_DIR}/hlojit;PYTHONPATH=${PROJECT_BINARY_DIR}/python;MPIRUN=${mpirun}")
endfunction()

hlojit_tests(hlo hlojit_hlo)
hlojit_tests(passes hlojit_passes hlojit_runtime)
hlojit_tests(runtime hlojit_runtime)
hlojit_tests(codegen hlojit_codegen)
hlojit_tests(lab hlojit_lab)
hlojit_tests(c hlojit_c)
hlojit_tests(pjrt hlojit_pjrt ${HLOJIT_ABSEIL})
hlojit_tests(tools hlojit_inspect hlojit_tensors)
# These fork, and so cannot share a program with tests that start threads.
hlojit_tests(fuzz hlojit_fuzzer hlojit_tensors)
add_test(NAME quick_fuzz COMMAND hlojit_fuzz --count 300)

hlojit_link_llvm(hlo_tests support)
hlojit_link_llvm(codegen_tests core)
foreach(program passes_tests codegen_tests tools_tests fuzz_tests)
  target_compile_definitions(${program} PRIVATE HLOJIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
endforeach()
target_compile_definitions(tools_tests PRIVATE HLOJIT_PROGRAM="$<TARGET_FILE:hlojit>")
add_dependencies(tools_tests hlojit)

# Any build compiles the readers' fuzzer, but only one for libFuzzer can link it.
add_library(reader_targets OBJECT readers/reader_fuzzer.cc)
target_link_libraries(reader_targets PUBLIC hlojit_fuzzer hlojit_tensors)
hlojit_link_llvm(reader_targets support)
if(CMAKE_CXX_FLAGS MATCHES fuzzer-no-link)
  add_executable(reader_fuzzer)
  target_link_libraries(reader_fuzzer PRIVATE reader_targets)
  target_link_options(reader_fuzzer PRIVATE -fsanitize=fuzzer)
endif()

# Each module in files/ is a test of its own; files/run.cmake says how.
find_program(HLOJIT_FILECHECK FileCheck REQUIRED
             HINTS ${LLVM_TOOLS_BINARY_DIR} ${LLVM_INSTALL_PREFIX}/libexec/llvm)
file(GLOB modules RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS files/*/*.hlo)
foreach(module ${modules})
  add_test(NAME ${module} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
           COMMAND ${CMAKE_COMMAND} -DFILE=${module} -DHLOJIT=$<TARGET_FILE:hlojit>
                   -DFILECHECK=${HLOJIT_FILECHECK} -P files/run.cmake)
endforeach()

add_subdirectory(installed)
if(HLOJIT_BUILD_PYTHON)
  hlojit_python_test(python python)

  # JAX on the PJRT plugin, with foreign functions that are built on jaxlib's headers.
  execute_process(COMMAND ${Python_EXECUTABLE} -c "import jaxlib; print(*jaxlib.__path__, end='')"
                  OUTPUT_VARIABLE jaxlib COMMAND_ERROR_IS_FATAL ANY)
  add_library(ffi_handlers MODULE jax/handlers.cc)
  target_include_directories(ffi_handlers SYSTEM PRIVATE ${jaxlib}/include)
  target_compile_options(ffi_handlers PRIVATE -O0)
  hlojit_python_test(jax jax)
  set_property(TEST jax APPEND PROPERTY ENVIRONMENT FFI_HANDLERS=$<TARGET_FILE:ffi_handlers>
               PLANTED_PLUGIN=$<TARGET_FILE:planted_plugin>)
endif()

# Benchmarks are built with the tests, but ctest does not run them.
file(GLOB sources CONFIGURE_DEPENDS benchmarks/*_benchmark.cc)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE hlojit_codegen benchmark::benchmark_main)
endforeach()
add_executable(math_accuracy benchmarks/math_accuracy.cc)
target_link_libraries(math_accuracy PRIVATE hlojit_codegen)
hlojit_link_llvm(math_accuracy core)
if(TARGET hlojit_mpi)
  add_executable(all_reduce_time benchmarks/all_reduce_time.cc)
  target_link_libraries(all_reduce_time PRIVATE hlojit_codegen hlojit_mpi)
endif()
