#include <stdio.h>

#include "positives.h"

int main(void) {
  const int32_t x[] = {-1, 5, 0, 7};
  int32_t kept[POSITIVES_OUT0_COUNT];
  int32_t sizes[POSITIVES_OUT1_COUNT];
  if (positives_run(x, kept, sizes, NULL) != NULL) return 1;
  for (int32_t i = 0; i < sizes[0]; ++i) printf("%d;", kept[i]);
  return 0;
}
