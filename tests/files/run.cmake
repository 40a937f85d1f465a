# Runs the test FILE: a module whose comments say what to do with it, and what has to come out.
#
#   // RUN: compile --emit plan --cpu x86-64-v3
#   // CHECK: kernel 0: rows 256
#   // CHECK-NOT: kernel 1
#
# LLVM's FileCheck holds the output against the CHECK lines. A good decision also has to give the
# right values, so the module is then run and compared with the evaluator.
file(STRINGS ${FILE} run REGEX "^// RUN: ")
string(REPLACE "// RUN: " "" run "${run}")
separate_arguments(run UNIX_COMMAND "${run}")
execute_process(COMMAND ${HLOJIT} ${run} ${FILE} COMMAND ${FILECHECK} ${FILE}
                COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND ${HLOJIT} run --check ${FILE} OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
