file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(hlojit_pjrt SHARED ${sources})
target_link_libraries(hlojit_pjrt PRIVATE hlojit_engine)
hlojit_add_messages(hlojit_pjrt pjrt.proto)
hlojit_isolate(hlojit_pjrt "{ global: GetPjrtApi; local: *; };")
hlojit_precompile(hlojit_pjrt hlojit/codegen/compile.h mutex)
# The engine is installed beside it.
set_target_properties(hlojit_pjrt PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                      INSTALL_RPATH $ORIGIN)
target_include_directories(hlojit_pjrt INTERFACE ${HLOJIT_INCLUDE_DIRS})
target_compile_features(hlojit_pjrt INTERFACE cxx_std_20)
