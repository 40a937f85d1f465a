cmake_minimum_required(VERSION 3.25)
project(builder CXX)
find_package(hlojit REQUIRED)

add_executable(builder main.cc)
target_link_libraries(builder PRIVATE hlojit::hlojit)
