# Lets a program load plugins. They link no hlojit library and find its symbols in the program,
# which must therefore hold the whole of the IR and the passes, and export them.
function(hlojit_enable_plugins program)
  set(libraries hlojit_hlo hlojit_passes)
  if(NOT TARGET hlojit_hlo)
    set(libraries hlojit::hlo hlojit::passes)
  endif()
  list(JOIN libraries "," libraries)
  set_target_properties(${program} PROPERTIES LINK_LIBRARY_OVERRIDE "WHOLE_ARCHIVE,${libraries}")
  target_link_options(${program} PRIVATE "LINKER:--export-dynamic-symbol=_ZN6hlojit*"
                      "LINKER:--export-dynamic-symbol=_ZNK6hlojit*")
endfunction()
