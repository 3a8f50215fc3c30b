// Lists the functions that a relocatable ELF object defines, and the names that it leaves undefined, much as `nm` does.
// The `imports` command learns from these lists which functions each module of a build holds and refers to.
#ifndef PREINLINE_ELF_OBJECT_SYMBOLS_H
#define PREINLINE_ELF_OBJECT_SYMBOLS_H

#include "base/error.h"

// Each text is a series of NUL-terminated names. `declared` has the undefined ones. A zeroed value is empty.
typedef struct {
  Text defined, declared;
} ObjectSymbols;

// Reads an object whose `size` bytes are in memory. The caller frees `out` even after a failure.
bool object_symbols_read(const char *image, size_t size, ObjectSymbols *out, Error *error);
void object_symbols_free(ObjectSymbols *symbols);

#endif
