hlojit_library(hlojit_codegen *.cc */*.cc)
target_link_libraries(hlojit_codegen PUBLIC hlojit_passes hlojit_runtime)
hlojit_link_llvm(hlojit_codegen orcjit native scalaropts)

# The JIT opens SLEEF when a module first needs it, so other runs do not pay for loading it.
find_library(HLOJIT_SLEEF libsleef.so.3 REQUIRED)
set_source_files_properties(jit.cc PROPERTIES
                            COMPILE_DEFINITIONS HLOJIT_SLEEF_LIBRARY="${HLOJIT_SLEEF}")
target_link_libraries(hlojit_codegen PRIVATE ${CMAKE_DL_LIBS})
