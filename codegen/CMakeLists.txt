hlojit_library(hlojit_codegen *.cc */*.cc */*/*.cc)
target_link_libraries(hlojit_codegen PUBLIC hlojit_passes hlojit_runtime)
hlojit_link_llvm(hlojit_codegen orcjit X86CodeGen AArch64CodeGen scalaropts)
hlojit_precompile(hlojit_codegen llvm/IR/IRBuilder.h llvm/IR/Module.h)
# A saved executable loads only into a library built from the same sources.
set(patterns hlo passes runtime codegen)
list(TRANSFORM patterns REPLACE ".+" "../\\0/*.cc;../\\0/*.h;../\\0/*.def")
hlojit_fingerprint(hlojit_codegen hlojit_sources ${patterns})

# The JIT opens SLEEF when a module first needs it, so other runs do not pay for loading it.
set_source_files_properties(link/jit.cc PROPERTIES
                            COMPILE_DEFINITIONS HLOJIT_SLEEF_LIBRARY="${HLOJIT_SLEEF}")
target_link_libraries(hlojit_codegen PRIVATE ${CMAKE_DL_LIBS})
