# What compiled code calls. It needs no LLVM, protobuf or Abseil.
hlojit_library(hlojit_routines routines/*.cc)
target_link_libraries(hlojit_routines PUBLIC Threads::Threads)

hlojit_library(hlojit_runtime *.cc plans/*.cc)
target_link_libraries(hlojit_runtime PUBLIC hlojit_hlo hlojit_routines)
