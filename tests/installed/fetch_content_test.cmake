# A project fetches hlojit from a git URL, and gets the library and nothing else.
snapshot(${work}/hlojit.git)
file(COPY ${SOURCE}/examples/cpp_host/main.cc DESTINATION ${work})
set(clone ${work}/clone)

# A compiler that runs in the clone's build folder sees the same relative paths each time, so ccache
# can supply the objects. A precompiled header would prevent that, and would hide a missing include.
set(launcher env -C ${clone}/build ${LAUNCHER})
file(WRITE ${work}/launcher.cmake "set(CMAKE_CXX_COMPILER_LAUNCHER [[${launcher}]])")
set(ENV{CCACHE_BASEDIR} ${clone})

foreach(unwanted CLI11 GTest benchmark)
  list(APPEND hidden -DCMAKE_DISABLE_FIND_PACKAGE_${unwanted}=ON)
endforeach()
build(tests/installed/fetch_content host -DURL=file://${work}/hlojit.git -DCLONE=${clone}
      -DMAIN=${work}/main.cc -DHLOJIT_WERROR=${WERROR} ${hidden}
      -DCMAKE_PROJECT_hlojit_INCLUDE=${work}/launcher.cmake -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON)
expect(0 "y = 321.5, 653.5\n" ${work}/host/host)

file(READ ${work}/host/compile_commands.json commands)
if(NOT commands MATCHES main.cc OR commands MATCHES " -O2| -W| -DNDEBUG| -f|/clone/hlo/")
  message(FATAL_ERROR "hlojit's settings reach the host:\n${commands}")
endif()
expect(0 "" ${CMAKE_COMMAND} --install host --prefix ${work}/host_prefix)
if(EXISTS ${work}/host_prefix)
  message(FATAL_ERROR "installing the host installs hlojit")
endif()
