hlojit_library(hlojit_inspect *.cc)
target_link_libraries(hlojit_inspect PUBLIC hlojit_files)
hlojit_link_llvm(hlojit_inspect support)
hlojit_precompile(hlojit_inspect filesystem)
# The page's template is compiled in, as a string literal.
file(READ page.html page)
file(CONFIGURE OUTPUT page.html.inc CONTENT "R\"html(@page@)html\"" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.html)
target_include_directories(hlojit_inspect PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
