#include "round_trip.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  return has_gcov_magic(data, size) ? fuzz_profile(data, size) : -1;
}
