# Which headers are installed, and how the tree's headers are found.

# The installed headers, by the paths that users include. What they declare has to keep working in
# every later release. These are all that a plugin can use...
set(plugin_headers
    hlo/attrs.h hlo/builder.h hlo/computation.h hlo/custom_call_options.h hlo/element_type.h
    hlo/element_types.def hlo/evaluator.h hlo/instruction.h hlo/literal.h hlo/match.h hlo/module.h
    hlo/opcode.h hlo/opcodes.def hlo/parser.h hlo/printer.h hlo/proto.h hlo/shape.h hlo/sharding.h
    hlo/source.h hlo/stablehlo.h hlo/status.h hlo/verifier.h
    passes/check.h passes/check_rewrite.h passes/float_normalization.h passes/pass.h
    passes/pipeline.h passes/plugin.h passes/rewriter.h passes/testing.h)
# ...and a host has these too. `PATH=SOURCE` is one whose source is elsewhere in the tree.
set(public_headers ${plugin_headers}
    hlojit.h=hlojit.h aot.h=runtime/routines/aot.h c_api.h=tools/c/c_api.h
    lab/diagnose.h=tools/lab/diagnose.h lab/search.h=tools/lab/search.h
    lab/simulate.h=tools/lab/simulate.h pjrt/abi.h=tools/pjrt/abi.h
    pjrt/functions.def=tools/pjrt/functions.def
    runtime/array_view.h runtime/communicator.h runtime/executable.h runtime/half_floats.h
    runtime/host_calls.h runtime/pool.h
    codegen/ahead_of_time.h codegen/compile.h codegen/saved.h)
if(MPI_C_FOUND)
  list(APPEND public_headers runtime/mpi/communicator.h=runtime/devices/mpi_communicator.h)
endif()

# In the tree too a header is "hlojit/PATH". One folder of links serves the sources, and another the
# installed paths that differ from them.
set(by_source ${PROJECT_BINARY_DIR}/include)
set(by_installed_path ${PROJECT_BINARY_DIR}/public/include)
set(HLOJIT_INCLUDE_DIRS $<BUILD_INTERFACE:${by_installed_path}> $<BUILD_INTERFACE:${by_source}>)
file(MAKE_DIRECTORY ${by_source}/hlojit)
foreach(folder hlo passes runtime codegen tools tests)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${by_source}/hlojit/${folder} SYMBOLIC)
endforeach()

foreach(header ${public_headers})
  string(REGEX REPLACE "=.*" "" path ${header})
  string(REGEX REPLACE ".*=" "" source ${header})
  get_filename_component(folder hlojit/${path} DIRECTORY)
  get_filename_component(name ${path} NAME)
  if(header MATCHES =)
    file(MAKE_DIRECTORY ${by_installed_path}/${folder})
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${source} ${by_installed_path}/hlojit/${path} SYMBOLIC)
  endif()
  if(HLOJIT_BUILD_TOOLS)
    install(FILES ${source} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/${folder} RENAME ${name})
  endif()
endforeach()

# A plugin has inline code and the layout of every class compiled in, so it fits only a program that
# was built from the very same headers.
list(TRANSFORM plugin_headers PREPEND ${PROJECT_SOURCE_DIR}/)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${plugin_headers})
hlojit_hash_files(HLOJIT_HEADERS_HASH ${plugin_headers})
configure_file(cmake/version.h.in ${by_installed_path}/hlojit/version.h)
if(HLOJIT_BUILD_TOOLS)
  install(FILES ${by_installed_path}/hlojit/version.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/hlojit)
endif()
