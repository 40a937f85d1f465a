include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# What is listed here has to keep working in every later release.
set(public_headers
    hlo/attrs.h hlo/builder.h hlo/computation.h hlo/element_type.h hlo/element_types.def
    hlo/evaluator.h hlo/instruction.h hlo/literal.h hlo/match.h hlo/module.h hlo/opcode.h
    hlo/opcodes.def hlo/parser.h hlo/printer.h hlo/proto.h hlo/shape.h hlo/source.h hlo/status.h
    hlo/verifier.h
    passes/check.h passes/check_rewrite.h passes/pass.h passes/pipeline.h passes/plugin.h
    passes/rewriter.h passes/testing.h
    lab/diagnose.h
    runtime/array_view.h runtime/executable.h runtime/host_calls.h runtime/pool.h
    codegen/compile.h codegen/saved.h)
foreach(header ${public_headers})
  get_filename_component(folder ${header} DIRECTORY)
  install(FILES ${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/hlojit/${folder})
endforeach()
install(FILES ${HLOJIT_INCLUDE_DIR}/hlojit/version.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/hlojit)

add_library(hlojit_plugin INTERFACE)
target_include_directories(hlojit_plugin INTERFACE $<BUILD_INTERFACE:${HLOJIT_INCLUDE_DIR}>)
target_link_libraries(hlojit_plugin INTERFACE absl::inlined_vector absl::span absl::status
                      absl::statusor absl::strings)

foreach(name plugin hlo passes routines runtime codegen lab)
  add_library(hlojit::${name} ALIAS hlojit_${name})
  set_target_properties(hlojit_${name} PROPERTIES EXPORT_NAME ${name})
  target_compile_features(hlojit_${name} INTERFACE cxx_std_20)
  install(TARGETS hlojit_${name} EXPORT hlojit-targets
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endforeach()
install(TARGETS hlojit EXPORT hlojit-targets)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/hlojit)
install(EXPORT hlojit-targets NAMESPACE hlojit:: DESTINATION ${package_folder})
configure_file(cmake/hlojit-config.cmake.in package/hlojit-config.cmake @ONLY)
write_basic_package_version_file(package/hlojit-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/plugins.cmake ${PROJECT_BINARY_DIR}/package/hlojit-config.cmake
              ${PROJECT_BINARY_DIR}/package/hlojit-config-version.cmake
        DESTINATION ${package_folder})
