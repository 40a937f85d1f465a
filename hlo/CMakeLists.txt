hlojit_library(hlojit_hlo *.cc */*.cc */*/*.cc)
# A program sets this property to HLOJIT_ABSEIL_ARCHIVES to link Abseil statically.
target_link_libraries(hlojit_hlo INTERFACE
                      $<BUILD_INTERFACE:$<TARGET_PROPERTY:HLOJIT_LINK_AHEAD_OF_ABSEIL>>)
target_link_libraries(hlojit_hlo PUBLIC absl::flat_hash_map absl::flat_hash_set
                      absl::inlined_vector absl::int128 absl::span absl::status absl::statusor
                      absl::str_format absl::strings)
hlojit_link_llvm(hlojit_hlo support)
hlojit_precompile(hlojit_hlo)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
set(messages ${generated}/hlo.pb-c.c ${generated}/hlo.pb-c.h)
add_custom_command(OUTPUT ${messages} DEPENDS proto/hlo.proto VERBATIM
                   COMMAND ${HLOJIT_PROTOC} --plugin=${HLOJIT_PROTOC_GEN_C} --c_out=${generated}
                           hlo.proto
                   WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/proto)
target_sources(hlojit_hlo PRIVATE ${messages})
target_include_directories(hlojit_hlo SYSTEM PRIVATE ${generated} ${HLOJIT_PROTOBUF_C_INCLUDE})
target_link_libraries(hlojit_hlo PRIVATE ${HLOJIT_PROTOBUF_C})
