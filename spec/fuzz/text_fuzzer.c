#include "round_trip.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) { return fuzz_profile(data, size); }
