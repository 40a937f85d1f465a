cmake_minimum_required(VERSION 3.25)
project(pass_plugin CXX)
find_package(hlojit REQUIRED)

add_library(slice_first MODULE slice_first.cc)
target_link_libraries(slice_first PRIVATE hlojit::plugin)
set_target_properties(slice_first PROPERTIES PREFIX "")

option(BUILD_TESTING "Build the pass's test" OFF)
if(BUILD_TESTING)
  find_package(GTest REQUIRED)
  add_executable(slice_first_test slice_first_test.cc slice_first.cc)
  target_link_libraries(slice_first_test PRIVATE hlojit::passes GTest::gtest_main)
endif()
