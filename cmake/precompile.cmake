# Parsing headers would take well over half of a build, so each target parses the common ones once,
# with any further ones that it names.
function(hlojit_precompile target)
  set(headers hlojit/hlo/builder.h hlojit/hlo/status.h absl/container/flat_hash_map.h
      absl/container/flat_hash_set.h absl/strings/str_join.h cmath map ${ARGN})
  list(TRANSFORM headers REPLACE ".+" "$<$<COMPILE_LANGUAGE:CXX>:<\\0$<ANGLE-R>>")
  target_precompile_headers(${target} PRIVATE ${headers})
  # What ccache supplies may have been made from files of another age.
  target_compile_options(${target} PRIVATE
                         "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endfunction()
