#include "recording.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  return size >= strlen("PERFILE2") && !memcmp(data, "PERF", strlen("PERF")) ? fuzz_recording(data, size) : -1;
}
