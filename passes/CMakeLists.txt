hlojit_library(hlojit_passes *.cc */*.cc)
target_link_libraries(hlojit_passes PUBLIC hlojit_hlo PRIVATE ${CMAKE_DL_LIBS})
hlojit_precompile(hlojit_passes hlojit/passes/rewriter.h)
