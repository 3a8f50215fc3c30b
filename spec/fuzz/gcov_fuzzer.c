#include "round_trip.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  bool is_gcov = size >= strlen(GCOV_MAGIC) && memcmp(data, GCOV_MAGIC, strlen(GCOV_MAGIC)) == 0;
  return is_gcov ? fuzz_profile(data, size) : -1;
}
