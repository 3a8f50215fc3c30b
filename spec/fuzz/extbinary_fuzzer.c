#include "round_trip.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  return has_magic(data, size, EXTBINARY_MAGIC) ? fuzz_profile(data, size) : -1;
}
