cmake_minimum_required(VERSION 3.25)
project(aot_host C)
find_package(hlojit REQUIRED COMPONENTS aot cli)

set(model ${CMAKE_CURRENT_SOURCE_DIR}/classifier.hlo)
add_custom_command(OUTPUT classifier.o classifier.h DEPENDS ${model} VERBATIM
                   COMMAND hlojit::cli compile ${model} --emit object -o classifier.o)

add_executable(aot_host main.c classifier.o classifier.h)
target_include_directories(aot_host PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(aot_host PRIVATE hlojit::aot)
