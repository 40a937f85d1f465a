hlojit_library(hlojit_codegen *.cc */*.cc)
target_link_libraries(hlojit_codegen PUBLIC hlojit_passes hlojit_runtime)
hlojit_link_llvm(hlojit_codegen orcjit native)
