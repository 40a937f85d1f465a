include(CMakePackageConfigHelpers)

set(public_targets plugin aot c pjrt hlo passes routines runtime codegen lab library)
if(TARGET hlojit_mpi)
  list(APPEND public_targets mpi)
  set_target_properties(hlojit_mpi_rank PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS hlojit_mpi_rank DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()

add_library(hlojit_plugin INTERFACE)
target_include_directories(hlojit_plugin INTERFACE ${HLOJIT_INCLUDE_DIRS})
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
install(TARGETS hlojit_engine EXPORT hlojit-targets)
set_target_properties(hlojit_library PROPERTIES EXPORT_NAME hlojit)
file(RELATIVE_PATH bindir_to_libdir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(hlojit PROPERTIES EXPORT_NAME cli INSTALL_RPATH $ORIGIN/${bindir_to_libdir}
                      INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS hlojit EXPORT hlojit-targets)

file(RELATIVE_PATH libdir_to_includedir ${CMAKE_INSTALL_FULL_LIBDIR}
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
function(hlojit_pkg_config name description libraries)
  configure_file(cmake/hlojit.pc.in package/${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/package/${name}.pc
          DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
hlojit_pkg_config(hlojit "Compiles HLO modules to CPU code, and runs them" -lhlojit)
hlojit_pkg_config(hlojit-aot "Runs modules that hlojit has compiled ahead of time"
                  "-lhlojit_routines ${sleef_if_needed} -lstdc++ -lm -ldl -pthread")

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/hlojit)
install(EXPORT hlojit-targets NAMESPACE hlojit:: DESTINATION ${package_folder})
configure_file(cmake/hlojit-config.cmake.in package/hlojit-config.cmake @ONLY)
write_basic_package_version_file(package/hlojit-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/plugins.cmake ${PROJECT_BINARY_DIR}/package/hlojit-config.cmake
              ${PROJECT_BINARY_DIR}/package/hlojit-config-version.cmake
        DESTINATION ${package_folder})

if(EXISTS /etc/debian_version AND HLOJIT_PROTOBUF_C MATCHES "^/usr/lib")
  include(cmake/debian.cmake)
endif()
