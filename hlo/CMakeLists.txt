hlojit_library(hlojit_hlo *.cc */*.cc */*/*.cc)
# A program sets this property to HLOJIT_ABSEIL_ARCHIVES to link Abseil statically.
target_link_libraries(hlojit_hlo INTERFACE
                      $<BUILD_INTERFACE:$<TARGET_PROPERTY:HLOJIT_LINK_AHEAD_OF_ABSEIL>>)
target_link_libraries(hlojit_hlo PUBLIC ${HLOJIT_ABSEIL})
hlojit_link_llvm(hlojit_hlo support)
hlojit_precompile(hlojit_hlo)
hlojit_add_messages(hlojit_hlo proto/hlo.proto)
