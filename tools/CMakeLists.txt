hlojit_library(hlojit_files files.cc)
target_link_libraries(hlojit_files PUBLIC hlojit_hlo PRIVATE absl::cleanup)
hlojit_link_llvm(hlojit_files support)

add_subdirectory(inspect)
add_subdirectory(engine)
add_subdirectory(pjrt)
if(NOT HLOJIT_BUILD_TOOLS)
  return()  # The Python package needs no more.
endif()

hlojit_library(hlojit_tensors tensors/*.cc)
target_link_libraries(hlojit_tensors PUBLIC hlojit_files PRIVATE absl::cleanup PkgConfig::libzip)
hlojit_link_llvm(hlojit_tensors support)

hlojit_library(hlojit_shrink shrink/*.cc)
target_link_libraries(hlojit_shrink PUBLIC hlojit_codegen)

hlojit_library(hlojit_fuzzer fuzz/*.cc)
target_link_libraries(hlojit_fuzzer PUBLIC hlojit_shrink)

add_subdirectory(c)

# The programs are at the top of the build folder.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_executable(hlojit_fuzz hlojit_fuzz.cc)
target_link_libraries(hlojit_fuzz PRIVATE hlojit_fuzzer hlojit_tensors absl::flags_parse)

file(GLOB sources CONFIGURE_DEPENDS cli/*.cc)
add_executable(hlojit ${sources})
target_link_libraries(hlojit PRIVATE hlojit_lab hlojit_inspect hlojit_tensors hlojit_shrink
                      CLI11::CLI11)
hlojit_link_llvm(hlojit support)
# Optimizing CLI11 takes far longer than it could ever save.
set_source_files_properties(cli/command_line.cc PROPERTIES COMPILE_OPTIONS -O0
                            SKIP_PRECOMPILE_HEADERS ON)
foreach(target hlojit hlojit_tensors hlojit_shrink hlojit_fuzzer)
  hlojit_precompile(${target} filesystem)
endforeach()
# Each shared library and each relocation adds to every start.
target_link_options(hlojit PRIVATE LINKER:--gc-sections LINKER:--as-needed)
set_target_properties(hlojit PROPERTIES HLOJIT_LINK_AHEAD_OF_ABSEIL "${HLOJIT_ABSEIL_ARCHIVES}")
hlojit_enable_plugins(hlojit)
# A plugin has to share the program's Abseil, since hashes are seeded by an address within it.
target_link_options(hlojit PRIVATE "LINKER:--export-dynamic-symbol=_ZN4absl*"
                    "LINKER:--export-dynamic-symbol=_ZNK4absl*")

# `run --mpi` opens this, so that no other run loads MPI or needs it.
set_target_properties(hlojit PROPERTIES BUILD_RPATH $ORIGIN)
if(TARGET hlojit_mpi)
  add_library(hlojit_mpi_rank MODULE mpi/rank.cc)
  target_link_libraries(hlojit_mpi_rank PRIVATE hlojit_mpi)
  set_target_properties(hlojit_mpi_rank PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  add_dependencies(hlojit hlojit_mpi_rank)
endif()
