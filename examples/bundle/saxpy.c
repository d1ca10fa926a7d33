#include <lockstep/c_api.h>
#include <stdio.h>
#include <stdlib.h>

static void check(lockstep_error* error) {
  if (error == NULL) return;
  fprintf(stderr, "%s\n", lockstep_error_message(error));
  exit(1);
}

int main(int argc, char** argv) {
  lockstep_bundle* bundle;
  lockstep_device* device;
  lockstep_kernel* saxpy;
  check(lockstep_bundle_open(argc > 1 ? argv[1] : "saxpy.lkb", &bundle));
  check(lockstep_device_open(argc > 2 ? argv[2] : "cpu", 0, &device));
  check(lockstep_kernel_load(bundle, "saxpy", device, &saxpy));

  const float a = 2;
  const float x[] = {1, 2, 3};
  float y[] = {10, 20, 30};
  const lockstep_argument arguments[] = {
      {.name = "a", .type = LOCKSTEP_F32, .data = &a},
      {.name = "x", .type = LOCKSTEP_F32, .data = x, .length = 3},
      {.name = "y", .type = LOCKSTEP_F32, .storage = y, .length = 3},
  };
  check(lockstep_kernel_run(saxpy, arguments, 3, NULL));
  printf("%g %g %g\n", y[0], y[1], y[2]);

  lockstep_kernel_free(saxpy);
  lockstep_device_free(device);
  lockstep_bundle_free(bundle);
}
