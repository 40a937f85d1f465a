# The installed PJRT plugin serves a host that has neither Python nor any other part of hlojit.
set(plugin ${prefix}/${LIBDIR}/libhlojit_pjrt.so)
build(examples/pjrt_host host -DCMAKE_DISABLE_FIND_PACKAGE_LLVM=ON
      -DCMAKE_DISABLE_FIND_PACKAGE_absl=ON)
expect(0 "^hlojit [0-9.]+\ny = 1, 4, 9\n$" ${work}/host/pjrt_host ${plugin})

expect(0 "^GetPjrtApi\n$" nm --dynamic --defined-only -j ${plugin})
expect(0 "" nm --dynamic --demangle ${plugin} ${prefix}/${LIBDIR}/libhlojit_engine.so)
if(output MATCHES " [A-Za-z] (_?Py|llvm::|google::protobuf::|protobuf_c)[^\n]*")
  message(FATAL_ERROR "the plugin shares${CMAKE_MATCH_0} with its host")
endif()
