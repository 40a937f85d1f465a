cmake_minimum_required(VERSION 3.25)
project(fetching_host CXX)

include(FetchContent)
FetchContent_Declare(hlojit GIT_REPOSITORY ${URL} GIT_TAG main
                     SOURCE_DIR ${CLONE} BINARY_DIR ${CLONE}/build
                     PATCH_COMMAND ${CMAKE_COMMAND} -E make_directory build)
FetchContent_MakeAvailable(hlojit)

add_executable(host ${MAIN})
target_link_libraries(host PRIVATE hlojit::hlojit)
set_target_properties(host PROPERTIES EXPORT_COMPILE_COMMANDS ON)
