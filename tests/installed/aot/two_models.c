// Calls two models that the test has compiled, with each of the options.
#include <stdio.h>

#include "count.h"
#include "waves.h"

static void RunBackwards(void* calls, int count, void (*task)(void*, int), void* state) {
  ++*(int*)calls;
  while (count > 0) task(state, --count);
}

static const char* Outcome(const char* error) { return error == NULL ? "ok" : error; }

static double x[WAVES_IN0_COUNT];
static double y[WAVES_OUT0_COUNT];

int main(void) {
  int calls = 0;
  const hlojit_aot_options pooled = {.threads = 3, .parallel_for = RunBackwards, .pool = &calls};
  x[WAVES_IN0_COUNT - 1] = 1;
  printf("%s\n", Outcome(waves_run(x, y, &pooled)));
  printf("sin(1) = %.6f, pool %s\n", y[WAVES_OUT0_COUNT - 1], calls > 0 ? "used" : "idle");

  int32_t n = 27, steps = 0;
  printf("%s\n", Outcome(count_run(&n, &steps, NULL)));
  printf("steps = %d\n", steps);
  const int32_t stop = 1;
  printf("%s\n", Outcome(count_run(&n, &steps, &(hlojit_aot_options){.cancel = &stop})));
  printf("%s\n", Outcome(count_run(&n, &steps, &(hlojit_aot_options){.scratch = x})));
  return 0;
}
