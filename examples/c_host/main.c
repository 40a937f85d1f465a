// Compiles a module through the C API, and runs it on the host's own arrays.
#include <hlojit/c_api.h>
#include <stdio.h>
#include <string.h>

static const char kSquares[] =
    "ENTRY squares { x = f32[3] parameter(0)  ROOT y = f32[3] multiply(x, x) }";

int main(void) {
  const float x[3] = {1, 2, 3};
  float y[3];
  const int64_t dims[] = {3};
  const hlojit_input argument = {{HLOJIT_F32, 1, dims}, x};
  const hlojit_output result = {{HLOJIT_F32, 1, dims}, y};

  hlojit_executable* squares = NULL;
  hlojit_error* error = hlojit_compile_text(kSquares, strlen(kSquares), NULL, &squares);
  if (error == NULL) error = hlojit_run(squares, &argument, 1, &result, 1, NULL);
  hlojit_executable_free(squares);
  if (error != NULL) {
    fprintf(stderr, "%s\n", hlojit_error_message(error));
    hlojit_error_free(error);
    return 1;
  }
  printf("y = %g, %g, %g\n", y[0], y[1], y[2]);
  return 0;
}
