file(GLOB sources CONFIGURE_DEPENDS native/*.cc)
Python_add_library(hlojit_python MODULE WITH_SOABI ${sources})
target_link_libraries(hlojit_python PRIVATE hlojit_engine Python::NumPy)
add_dependencies(hlojit_python hlojit_pjrt)

# With BUILD/python on its path, Python imports the package as it stands in the tree.
set(packages ${PROJECT_BINARY_DIR}/python)
set_target_properties(hlojit_python PROPERTIES OUTPUT_NAME _native
                      LIBRARY_OUTPUT_DIRECTORY ${packages}/hlojit)
hlojit_isolate(hlojit_python "{ global: PyInit__native; local: *; };")
# It finds the engine by an RPATH. A RUNPATH would turn off the interpreter's own RPATH, so under conda
# the system's libstdc++ would be loaded, and a later `import jax` would find that too old.
target_link_options(hlojit_python PRIVATE LINKER:--disable-new-dtags)
file(MAKE_DIRECTORY ${packages}/hlojit ${packages}/jax_plugins)
file(GLOB files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS hlojit/*.py jax_plugins/*.py)
foreach(file ${files})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${packages}/${file} SYMBOLIC)
endforeach()
file(CREATE_LINK ../../libhlojit_pjrt.so ${packages}/hlojit/libhlojit_pjrt.so SYMBOLIC)

if(SKBUILD)
  install(TARGETS hlojit_python hlojit_pjrt hlojit_engine DESTINATION hlojit)
  set_target_properties(hlojit_python PROPERTIES INSTALL_RPATH $ORIGIN)

  # The package brings its LAPACK, and all that this needs beyond the C runtime. An RPATH, unlike a
  # RUNPATH, also serves the libraries that are loaded through it.
  find_library(HLOJIT_OPENBLAS libopenblas.so.0 REQUIRED)
  set_target_properties(hlojit_engine PROPERTIES INSTALL_RPATH $ORIGIN/lib)
  target_link_options(hlojit_engine PRIVATE LINKER:--disable-new-dtags)
  install(CODE "set(openblas \"${HLOJIT_OPENBLAS}\")")
  install(SCRIPT bundle_lapack.cmake)
endif()
