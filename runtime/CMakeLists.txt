# What compiled code calls. It needs no LLVM, protobuf or Abseil.
hlojit_library(hlojit_routines routines/*.cc routines/gemm/baseline.cc)
target_link_libraries(hlojit_routines PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
# An object that was compiled ahead of time links only with routines of the same sources.
hlojit_fingerprint(hlojit_routines hlojit_aot_runtime routines/*.cc routines/*.h)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(hlojit_routines PRIVATE routines/gemm/avx2.cc routines/gemm/avx512.cc
                 routines/x86/avx2.cc routines/x86/avx512.cc)
  set(avx2 -mavx2 -mfma -mf16c)
  set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512bf16)
  set_source_files_properties(routines/gemm/avx2.cc routines/x86/avx2.cc
                              PROPERTIES COMPILE_OPTIONS "${avx2}")
  set_source_files_properties(routines/gemm/avx512.cc routines/x86/avx512.cc
                              PROPERTIES COMPILE_OPTIONS "${avx512}")
endif()

hlojit_library(hlojit_runtime *.cc plans/*.cc devices/collective_handshake.cc
               devices/thread_communicator.cc)
target_link_libraries(hlojit_runtime PUBLIC hlojit_hlo hlojit_routines)
hlojit_precompile(hlojit_runtime)

if(MPI_C_FOUND)
  hlojit_library(hlojit_mpi devices/mpi_communicator.cc)
  add_library(hlojit::mpi ALIAS hlojit_mpi)
  target_link_libraries(hlojit_mpi PUBLIC hlojit_runtime MPI::MPI_C)
  target_compile_definitions(hlojit_mpi PUBLIC OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
endif()
