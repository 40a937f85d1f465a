cmake_minimum_required(VERSION 3.25)
project(pjrt_host CXX)
find_package(hlojit REQUIRED COMPONENTS pjrt)

# It takes only the header. A host opens the plugin when it runs, so that its user can choose one.
add_executable(pjrt_host main.cc)
target_compile_features(pjrt_host PRIVATE cxx_std_20)
target_include_directories(pjrt_host PRIVATE
                           $<TARGET_PROPERTY:hlojit::pjrt,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(pjrt_host PRIVATE ${CMAKE_DL_LIBS})
