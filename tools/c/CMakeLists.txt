add_library(hlojit_c SHARED c_api.cc conversions.cc)
set_target_properties(hlojit_c PROPERTIES OUTPUT_NAME hlojit SOVERSION 1)
target_link_libraries(hlojit_c PRIVATE hlojit_codegen)
# What a later release adds goes in a version of its own.
hlojit_isolate(hlojit_c "HLOJIT_1 { global: hlojit_*; local: *; };
HLOJIT_2 { global: hlojit_has_dynamic_results; } HLOJIT_1;")
# LLVM keeps what it sets up for the life of the process, so each load anew would leak that.
target_link_options(hlojit_c PRIVATE LINKER:-z,nodelete)

target_include_directories(hlojit_c INTERFACE ${HLOJIT_INCLUDE_DIRS})
