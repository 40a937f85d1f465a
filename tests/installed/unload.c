// Loads the library, lets it start threads, and unloads it while those still wait for work.
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#include "hlojit/c_api.h"

#define CALL(name, ...) ((__typeof__(name)*)dlsym(library, #name))(__VA_ARGS__)

enum { kCount = 500000 };
static float x[kCount];
static float y[kCount];

static int RunOnce(void* library) {
  static const char kModule[] = "ENTRY e { x = f32[500000] parameter(0)  y = exponential(x) }";
  hlojit_executable* executable = NULL;
  if (CALL(hlojit_compile_text, kModule, sizeof kModule - 1, NULL, &executable) != NULL) return 0;
  const hlojit_shape shape = CALL(hlojit_result_shape, executable, 0);
  const hlojit_run_options options = {.size = sizeof options, .threads = 3};
  const hlojit_error* error = CALL(hlojit_run, executable, &(hlojit_input){shape, x}, 1,
                                   &(hlojit_output){shape, y}, 1, &options);
  CALL(hlojit_executable_free, executable);
  return error == NULL && y[kCount - 1] == 1;
}

int main(int argc, char** argv) {
  for (int round = 0; round < 5; ++round) {
    void* library = dlopen(argv[argc - 1], RTLD_NOW);
    if (library == NULL || !RunOnce(library) || dlclose(library) != 0) return 1;
    usleep(10000);
  }
  puts("unloaded");
  return 0;
}
