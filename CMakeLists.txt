cmake_minimum_required(VERSION 3.25)
project(hlojit VERSION 0.1.0 LANGUAGES C CXX)

option(HLOJIT_BUILD_TOOLS "Build the command line and the C API, and install" ${PROJECT_IS_TOP_LEVEL})
option(HLOJIT_BUILD_TESTS "Build the tests and benchmarks" ${HLOJIT_BUILD_TOOLS})
option(HLOJIT_BUILD_PYTHON "Build the Python package, for Python_EXECUTABLE" OFF)
option(HLOJIT_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  # The project that fetched this one has chosen no build type, but it does not want a slow GEMM.
  string(APPEND CMAKE_CXX_FLAGS " ${CMAKE_CXX_FLAGS_RELEASE}")
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

# The evaluator and the routines round after each operation, as the source says.
add_compile_options(-Wall -Wextra -Wno-sign-compare -Wno-missing-field-initializers
                    -ffp-contract=off $<$<BOOL:${HLOJIT_WERROR}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC raises these falsely, inside absl::InlinedVector and std::string.
  add_compile_options(-Wno-maybe-uninitialized -Wno-uninitialized -Wno-restrict)
endif()

include(GNUInstallDirs)
include(third_party/dependencies.cmake)

include(cmake/fingerprint.cmake)
include(cmake/headers.cmake)
include(cmake/isolate.cmake)
include(cmake/plugins.cmake)
include(cmake/precompile.cmake)

# A static library of the sources that match the given patterns.
function(hlojit_library name)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${HLOJIT_INCLUDE_DIRS})
  target_compile_features(${name} PUBLIC cxx_std_20)
endfunction()

add_subdirectory(hlo)
add_subdirectory(passes)
add_subdirectory(runtime)
add_subdirectory(codegen)
add_subdirectory(tools/lab)
add_library(hlojit_library INTERFACE)
add_library(hlojit::hlojit ALIAS hlojit_library)
target_link_libraries(hlojit_library INTERFACE hlojit_lab)

if(HLOJIT_BUILD_TOOLS)
  add_subdirectory(tools)
  include(cmake/install.cmake)
endif()
if(HLOJIT_BUILD_PYTHON)
  add_subdirectory(tools/python)
endif()
if(HLOJIT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
