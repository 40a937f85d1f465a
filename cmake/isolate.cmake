# Makes a shared library safe in a process that has another LLVM, Abseil or protobuf.
#
# LLVM is linked statically, and `version_script` hides it. Abseil's namespace is named after its
# release. Protobuf's is not, so the loader would bind our calls, and protobuf's own, to whichever
# release the host has. Nor can Debian's archive of it go in a shared library: it is not
# position-independent. So the library gets a private copy of protobuf's shared library, and the
# namespace is renamed in both. The copy is to be installed beside the library; the property
# HLOJIT_PRIVATE_PROTOBUF gives its path.
function(hlojit_isolate library version_script)
  # Neither name changes its length, so nothing in the files moves. And the loader's hash is
  # h * 33 + c, under which "hN" is the same as "go", so the symbol table stays valid.
  set(rename ${CMAKE_COMMAND} -E env LC_ALL=C sed -i
      -e s/6google8protobuf/6hNogle8protobuf/g -e s/libprotobuf-lite/libhlojit-pblite/g)

  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${Protobuf_LITE_LIBRARY} OUTPUT_VARIABLE headers)
  if(NOT headers MATCHES "SONAME +libprotobuf-lite([^\n]*)")
    message(FATAL_ERROR "${Protobuf_LITE_LIBRARY} is not protobuf's shared library")
  endif()
  get_target_property(folder ${library} LIBRARY_OUTPUT_DIRECTORY)
  if(NOT folder)
    set(folder ${CMAKE_CURRENT_BINARY_DIR})
  endif()
  set(copy ${folder}/libhlojit-pblite${CMAKE_MATCH_1})
  add_custom_command(TARGET ${library} POST_BUILD VERBATIM
                     COMMAND ${CMAKE_COMMAND} -E copy ${Protobuf_LITE_LIBRARY} ${copy}
                     COMMAND ${rename} ${copy} $<TARGET_FILE:${library}>)

  set(script ${CMAKE_CURRENT_BINARY_DIR}/${library}.map)
  file(CONFIGURE OUTPUT ${script} CONTENT "${version_script}\n")
  # Unlike a RUNPATH, an RPATH also finds the libraries that the copy needs.
  target_link_options(${library} PRIVATE LINKER:--version-script=${script} LINKER:--gc-sections
                      LINKER:--as-needed LINKER:--disable-new-dtags)
  set_target_properties(${library} PROPERTIES HLOJIT_PRIVATE_PROTOBUF ${copy} LINK_DEPENDS ${script}
                        BUILD_RPATH $ORIGIN INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
endfunction()
