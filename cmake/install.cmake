include(CMakePackageConfigHelpers)

# What is listed here has to keep working in every later release.
set(public_headers
    hlo/attrs.h hlo/builder.h hlo/computation.h hlo/element_type.h hlo/element_types.def
    hlo/evaluator.h hlo/instruction.h hlo/literal.h hlo/match.h hlo/module.h hlo/opcode.h
    hlo/opcodes.def hlo/parser.h hlo/printer.h hlo/proto.h hlo/shape.h hlo/source.h hlo/status.h
    hlo/verifier.h
    passes/check.h passes/check_rewrite.h passes/pass.h passes/pipeline.h passes/plugin.h
    passes/rewriter.h passes/testing.h
    lab/diagnose.h lab/search.h lab/simulate.h
    runtime/array_view.h runtime/communicator.h runtime/executable.h runtime/host_calls.h
    runtime/pool.h
    codegen/ahead_of_time.h codegen/compile.h codegen/saved.h)
set(public_targets plugin aot c hlo passes routines runtime codegen lab library)
if(TARGET hlojit_mpi)
  list(APPEND public_headers runtime/mpi/communicator.h)
  list(APPEND public_targets mpi)
  set_target_properties(hlojit_mpi_rank PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS hlojit_mpi_rank DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()

foreach(header ${public_headers})
  get_filename_component(folder ${header} DIRECTORY)
  install(FILES ${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/hlojit/${folder})
endforeach()
install(FILES ${HLOJIT_TOP_HEADERS} ${HLOJIT_INCLUDE_DIR}/hlojit/version.h
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/hlojit)

add_library(hlojit_plugin INTERFACE)
target_include_directories(hlojit_plugin INTERFACE $<BUILD_INTERFACE:${HLOJIT_INCLUDE_DIR}>)
target_compile_features(hlojit_plugin INTERFACE cxx_std_20)
target_link_libraries(hlojit_plugin INTERFACE absl::inlined_vector absl::span absl::status
                      absl::statusor absl::strings)

# Few models call SLEEF, and a program of the others should not need it.
set(sleef_if_needed -Wl,--push-state,--as-needed,${HLOJIT_SLEEF},--pop-state)
add_library(hlojit_aot INTERFACE)
target_link_libraries(hlojit_aot INTERFACE $<LINK_ONLY:hlojit_routines> ${sleef_if_needed} stdc++ m)

foreach(name ${public_targets})
  set_target_properties(hlojit_${name} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS hlojit_${name} EXPORT hlojit-targets
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endforeach()
set_target_properties(hlojit_library PROPERTIES EXPORT_NAME hlojit)
file(RELATIVE_PATH bindir_to_libdir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(hlojit PROPERTIES EXPORT_NAME cli INSTALL_RPATH $ORIGIN/${bindir_to_libdir}
                      INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS hlojit EXPORT hlojit-targets)
install(FILES $<TARGET_PROPERTY:hlojit_c,HLOJIT_PRIVATE_PROTOBUF> TYPE LIB)

file(RELATIVE_PATH libdir_to_includedir ${CMAKE_INSTALL_FULL_LIBDIR}
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
function(hlojit_pkg_config name description libraries)
  configure_file(cmake/hlojit.pc.in package/${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/package/${name}.pc
          DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
hlojit_pkg_config(hlojit "Compiles HLO modules to CPU code, and runs them"
                  "-lhlojit -Wl,-rpath-link,${protobuf_folder}")
hlojit_pkg_config(hlojit-aot "Runs modules that hlojit has compiled ahead of time"
                  "-lhlojit_routines ${sleef_if_needed} -lstdc++ -lm -ldl -pthread")

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/hlojit)
install(EXPORT hlojit-targets NAMESPACE hlojit:: DESTINATION ${package_folder})
configure_file(cmake/hlojit-config.cmake.in package/hlojit-config.cmake @ONLY)
write_basic_package_version_file(package/hlojit-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/plugins.cmake ${PROJECT_BINARY_DIR}/package/hlojit-config.cmake
              ${PROJECT_BINARY_DIR}/package/hlojit-config-version.cmake
        DESTINATION ${package_folder})

if(EXISTS /etc/debian_version AND protobuf_folder MATCHES "^/usr/lib")
  include(cmake/debian.cmake)
endif()
