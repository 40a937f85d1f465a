// Calls a model that the build has compiled ahead of time. No compiler is linked in.
#include <stdio.h>

#include "classifier.h"

static float samples[CLASSIFIER_IN0_COUNT];
static float weights[CLASSIFIER_IN1_COUNT];
static float probabilities[CLASSIFIER_OUT0_COUNT];
static char scratch[CLASSIFIER_SCRATCH_BYTES(2)];

int main(void) {
  for (int i = 0; i < CLASSIFIER_IN0_COUNT; ++i) samples[i] = (float)(i % 7) / 7;
  for (int i = 0; i < CLASSIFIER_IN1_COUNT; ++i) weights[i] = (float)(i % 11 - 5) / 13;

  const hlojit_aot_options options = {.scratch = scratch, .scratch_bytes = sizeof scratch};
  const char* error = classifier_run(samples, weights, probabilities, &options);
  if (error != NULL) {
    fprintf(stderr, "%s\n", error);
    return 1;
  }
  for (int i = 0; i < CLASSIFIER_OUT0_COUNT; ++i) {
    printf("%.9g%c", probabilities[i], (i + 1) % CLASSIFIER_OUT0_DIM1 == 0 ? '\n' : ' ');
  }
  return 0;
}
