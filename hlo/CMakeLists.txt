hlojit_library(hlojit_hlo *.cc */*.cc)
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
add_custom_command(OUTPUT ${generated}/hlo.pb.cc ${generated}/hlo.pb.h DEPENDS proto/hlo.proto
                   COMMAND protobuf::protoc --cpp_out=${generated} hlo.proto
                   WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/proto)
target_sources(hlojit_hlo PRIVATE ${generated}/hlo.pb.cc ${generated}/hlo.pb.h)
set_source_files_properties(${generated}/hlo.pb.cc PROPERTIES COMPILE_OPTIONS -w)
target_include_directories(hlojit_hlo SYSTEM PRIVATE ${generated} ${Protobuf_INCLUDE_DIRS})
set(is_program $<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>)
target_link_libraries(hlojit_hlo PRIVATE
                      $<IF:${is_program},${HLOJIT_PROTOBUF_FOR_PROGRAMS},${Protobuf_LITE_LIBRARY}>)
if(Protobuf_VERSION VERSION_GREATER_EQUAL 4.22)
  # Its inline code then calls these.
  target_link_libraries(hlojit_hlo PRIVATE absl::absl_check absl::absl_log absl::cord)
endif()
