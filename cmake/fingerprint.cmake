# Sets `variable` to a short hash of the files' contents.
function(hlojit_hash_files variable)
  set(hashes "")
  foreach(file ${ARGN})
    file(SHA256 ${file} hash)
    string(APPEND hashes ${hash})
  endforeach()
  string(SHA256 hash ${hashes})
  string(SUBSTRING ${hash} 0 12 hash)
  set(${variable} ${hash} PARENT_SCOPE)
endfunction()

# hlojit_fingerprint(TARGET NAME PATTERN...) gives TARGET a C string NAME. It holds NAME, the
# version and a hash of the files that match, and is itself the name of a symbol, which code can
# refer to in order to link with this build and no other.
if(NOT CMAKE_SCRIPT_MODE_FILE)
  function(hlojit_fingerprint target name)
    file(GLOB_RECURSE files CONFIGURE_DEPENDS ${ARGN})
    set(output ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
    add_custom_command(OUTPUT ${output} DEPENDS ${files} VERBATIM
                       COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DVERSION=${PROJECT_VERSION}
                               "-DFILES=${files}" -DOUTPUT=${output}
                               -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE})
    target_sources(${target} PRIVATE ${output})
  endfunction()
  return()
endif()

hlojit_hash_files(hash ${FILES})
string(MAKE_C_IDENTIFIER ${NAME}_${VERSION}_${hash} symbol)
file(WRITE ${OUTPUT} "const char ${NAME}[] = \"${symbol}\";\nconst char ${symbol} = 0;\n")
