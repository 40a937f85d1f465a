hlojit_library(hlojit_hlo *.cc */*.cc)
target_link_libraries(hlojit_hlo PUBLIC absl::flat_hash_map absl::flat_hash_set absl::inlined_vector
                      absl::int128 absl::span absl::status absl::statusor absl::str_format absl::strings)
hlojit_link_llvm(hlojit_hlo support)
# Clang blames the caller of std::stable_sort for what libstdc++ 12 uses inside it.
set_source_files_properties(eval/reductions.cc PROPERTIES COMPILE_OPTIONS -Wno-deprecated-declarations)
