cmake_minimum_required(VERSION 3.25)
project(cpp_host CXX)
find_package(hlojit REQUIRED)

add_executable(cpp_host main.cc)
target_link_libraries(cpp_host PRIVATE hlojit::hlojit)
