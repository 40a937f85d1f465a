// Included first, this makes examples/aot_host run its model through the C API instead.
#include <hlojit/c_api.h>
#include <stdio.h>

#include "classifier.h"

static const char* RunThroughJit(const void* samples, const void* weights, void* probabilities) {
  static char text[4096];
  FILE* file = fopen("host_source/classifier.hlo", "r");
  const size_t size = fread(text, 1, sizeof text, file);
  fclose(file);
  const void* const arguments[] = {samples, weights};
  hlojit_executable* executable = NULL;
  hlojit_call* call = NULL;
  hlojit_error* error = hlojit_compile_text(text, size, NULL, &executable);
  if (error == NULL) error = hlojit_prepare(executable, NULL, &call);
  if (error == NULL) error = hlojit_call_run(call, arguments, &probabilities);
  return error == NULL ? NULL : hlojit_error_message(error);
}

#define classifier_run(samples, weights, result, options) RunThroughJit(samples, weights, result)
