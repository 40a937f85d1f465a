# The compiler as one shared library, for the PJRT plugin and the Python package. So a process has
# one LLVM, one thread pool and one list of foreign functions, and a pass plugin has symbols to bind
# to although neither of the two exports any. It is private, and fits only those of the same build.
file(GLOB sources CONFIGURE_DEPENDS *.cc foreign/*.cc)
add_library(hlojit_engine SHARED ${sources})
foreach(part hlojit_hlo hlojit_passes hlojit_runtime hlojit_codegen hlojit_lab hlojit_inspect)
  target_sources(hlojit_engine PRIVATE $<TARGET_OBJECTS:${part}>)
  target_link_libraries(hlojit_engine PRIVATE ${part})
endforeach()
hlojit_link_llvm(hlojit_engine support)
set_target_properties(hlojit_engine PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
hlojit_isolate(hlojit_engine "{ global: _ZN6hlojit*; _ZNK6hlojit*; local: *; };" EXPORTS_ARCHIVES)
# Calls within it are bound when it is linked, and not each time that it is loaded. LLVM keeps what
# it sets up for the life of the process, so each load anew would leak that.
target_link_options(hlojit_engine PRIVATE LINKER:-Bsymbolic LINKER:-z,nodelete)
target_include_directories(hlojit_engine INTERFACE ${HLOJIT_INCLUDE_DIRS})
target_link_libraries(hlojit_engine INTERFACE "$<BUILD_INTERFACE:${HLOJIT_ABSEIL}>")
hlojit_precompile(hlojit_engine)
