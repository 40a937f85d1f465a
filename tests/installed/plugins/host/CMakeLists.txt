cmake_minimum_required(VERSION 3.25)
project(host CXX)
find_package(hlojit REQUIRED)

add_executable(host host.cc)
target_link_libraries(host PRIVATE hlojit::hlojit)
hlojit_enable_plugins(host)
