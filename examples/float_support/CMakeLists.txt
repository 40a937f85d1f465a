cmake_minimum_required(VERSION 3.25)
project(float_support CXX)
find_package(hlojit REQUIRED)

add_library(accelerator MODULE accelerator.cc)
target_link_libraries(accelerator PRIVATE hlojit::plugin)
set_target_properties(accelerator PROPERTIES PREFIX "")
