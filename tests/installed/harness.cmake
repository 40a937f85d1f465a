# Runs SCRIPT, the test NAME. The script has the variables of settings.cmake, these functions, and:
#   prefix   the installed copy
#   hlojit   its command line
#   work     an empty folder outside the checkout, in which commands run
cmake_minimum_required(VERSION 3.25)
include(${CMAKE_BINARY_DIR}/settings.cmake)

# Runs a command, which must exit with `status` and print something that matches `pattern`. Leaves
# what it printed in `output`.
function(expect status pattern)
  cmake_parse_arguments(PARSE_ARGV 2 command "" "" "")
  execute_process(COMMAND ${command_UNPARSED_ARGUMENTS} WORKING_DIRECTORY ${work}
                  RESULT_VARIABLE found OUTPUT_VARIABLE output ERROR_VARIABLE output)
  if(NOT found STREQUAL status OR (pattern AND NOT output MATCHES "${pattern}"))
    message(FATAL_ERROR "${ARGN}\nexpected ${status} and '${pattern}', found ${found}:\n${output}")
  endif()
  set(output "${output}" PARENT_SCOPE)
endfunction()

# Copies a CMake project from the checkout to `work`/`folder`_source, and builds it against `prefix`
# in `work`/`folder`. Further arguments go to cmake.
function(build project folder)
  file(COPY ${SOURCE}/${project}/ DESTINATION ${work}/${folder}_source)
  expect(0 "Generating done" ${CMAKE_COMMAND} -S ${folder}_source -B ${folder} -G ${GENERATOR}
         -DCMAKE_C_COMPILER=${C_COMPILER} -DCMAKE_CXX_COMPILER=${CXX_COMPILER}
         -DCMAKE_EXE_LINKER_FLAGS=${LINKER_FLAGS}
         "-DCMAKE_PREFIX_PATH=${prefix};${DEPENDENCY_PREFIXES}" ${ARGN})
  expect(0 "Linking" ${CMAKE_COMMAND} --build ${folder})
endfunction()

# Sets `flags` to those that compile and link with an installed package.
function(pkg_config package)
  set(ENV{PKG_CONFIG_PATH} ${prefix}/${LIBDIR}/pkgconfig)
  expect(0 "-l" pkg-config --cflags --libs ${package})
  separate_arguments(flags UNIX_COMMAND "${output}")
  set(flags ${flags} PARENT_SCOPE)
endfunction()

# Commits the checkout as it stands, which need not be a repository itself, to a new one.
function(snapshot repository)
  file(WRITE ${BUILD}/.gitignore "*\n")
  set(git git --git-dir=${repository} --work-tree=${SOURCE} -c user.name=test -c user.email=
      -c commit.gpgsign=false)
  expect(0 "" git init --quiet --bare --initial-branch=main ${repository})
  expect(0 "" ${git} add --all)
  expect(0 "" ${git} commit --quiet --message=Snapshot)
endfunction()

set(root_file ${CMAKE_BINARY_DIR}/root.txt)
if(NAME STREQUAL install)
  execute_process(COMMAND mktemp -d -t hlojit-test.XXXXXX OUTPUT_FILE ${root_file}
                  COMMAND_ERROR_IS_FATAL ANY)
endif()
file(STRINGS ${root_file} root ENCODING UTF-8)
set(prefix ${root}/prefix)
set(hlojit ${prefix}/bin/hlojit)
set(work ${root}/${NAME})
file(REMOVE_RECURSE ${work})
file(MAKE_DIRECTORY ${work})
include(${CMAKE_CURRENT_LIST_DIR}/${SCRIPT})
