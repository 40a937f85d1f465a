// driver ARGUMENTS FILE...: runs the model `m` on the bytes of the first ARGUMENTS files, and
// writes its results over the others, which have the right sizes already.
#include <fcntl.h>
#include <hlojit/aot.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

extern const hlojit_aot_model hlojit_model_m;

int main(int argc, char** argv) {
  void* buffers[argc];
  for (int i = 2; i < argc; ++i) {
    const int file = open(argv[i], O_RDWR);
    buffers[i] = mmap(NULL, lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
  }
  const void* const* arguments = (const void* const*)&buffers[2];
  void* const* results = &buffers[2 + strtol(argv[1], NULL, 10)];
  const char* error = hlojit_aot_run(&hlojit_model_m, arguments, results, NULL);
  if (error != NULL) fprintf(stderr, "%s\n", error);
  return error != NULL;
}
