# What compiled code calls. It needs no LLVM, protobuf or Abseil.
hlojit_library(hlojit_routines routines/*.cc)
target_link_libraries(hlojit_routines PUBLIC Threads::Threads ${CMAKE_DL_LIBS}
                      PRIVATE $<BUILD_INTERFACE:Eigen3::Eigen>)
# Otherwise each complex product is checked for infinities.
set_source_files_properties(routines/fft.cc PROPERTIES COMPILE_OPTIONS -fcx-limited-range)

hlojit_library(hlojit_runtime *.cc plans/*.cc)
target_link_libraries(hlojit_runtime PUBLIC hlojit_hlo hlojit_routines)
