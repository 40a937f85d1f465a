hlojit_library(hlojit_lab *.cc */*.cc)
target_link_libraries(hlojit_lab PUBLIC hlojit_codegen)
hlojit_link_llvm(hlojit_lab support)
hlojit_precompile(hlojit_lab)
