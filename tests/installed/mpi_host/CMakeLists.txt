cmake_minimum_required(VERSION 3.25)
project(mpi_host CXX)
find_package(hlojit REQUIRED COMPONENTS mpi)

add_executable(mpi_host main.cc)
target_link_libraries(mpi_host PRIVATE hlojit::hlojit hlojit::mpi)
