# The C library, through CMake and through pkg-config, with no package of LLVM's or Abseil's.
build(examples/c_host c_host -DCMAKE_DISABLE_FIND_PACKAGE_LLVM=ON
      -DCMAKE_DISABLE_FIND_PACKAGE_absl=ON)
expect(0 "y = 1, 4, 9\n" ${work}/c_host/c_host)

pkg_config(hlojit)
expect(0 "" ${C_COMPILER} -std=c99 -pedantic -Wall -Werror c_host_source/main.c ${flags}
       -Wl,-rpath,${prefix}/${LIBDIR} -o plain)
expect(0 "y = 1, 4, 9\n" ${work}/plain)

expect(0 "" ${C_COMPILER} -I${prefix}/include ${SOURCE}/tests/installed/unload.c -ldl -o unload)
expect(0 "unloaded" ${work}/unload ${prefix}/${LIBDIR}/libhlojit.so)

# It exports what its header declares, and asks for no symbol of LLVM's or protobuf's.
expect(0 "hlojit_run" nm --dynamic --defined-only -j ${prefix}/${LIBDIR}/libhlojit.so)
string(REGEX MATCHALL "[^\n]+" symbols "${output}")
list(TRANSFORM symbols REPLACE "@.*" "")
list(REMOVE_ITEM symbols HLOJIT_1 HLOJIT_2)
file(READ ${prefix}/include/hlojit/c_api.h header)
foreach(symbol ${symbols})
  if(NOT header MATCHES " ${symbol}\\(")
    message(FATAL_ERROR "libhlojit.so exports ${symbol}")
  endif()
endforeach()
expect(0 "" nm --dynamic --undefined-only --demangle ${prefix}/${LIBDIR}/libhlojit.so)
if(output MATCHES "(llvm|google::protobuf)::[^\n]*")
  message(FATAL_ERROR "libhlojit.so could bind to the host's ${CMAKE_MATCH_0}")
endif()
