# Makes a shared library safe in a process that has another LLVM, Abseil or protobuf.
#
# LLVM is linked statically, and `version_script` hides it. Abseil's namespace is named after its
# release. Protobuf's C runtime shares no name with the C++ one, and is hidden too if it is an archive.
function(hlojit_isolate library version_script)
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${library}.map)
  file(CONFIGURE OUTPUT ${script} CONTENT "${version_script}\n")
  target_link_options(${library} PRIVATE LINKER:--version-script=${script} LINKER:--gc-sections
                      LINKER:--as-needed)
  # Names in the archives could match the script's patterns too.
  if(NOT EXPORTS_ARCHIVES IN_LIST ARGN)
    target_link_options(${library} PRIVATE LINKER:--exclude-libs,ALL)
  endif()
  set_target_properties(${library} PROPERTIES LINK_DEPENDS ${script} INSTALL_RPATH_USE_LINK_PATH ON)
endfunction()
