// The functions that an ELF object defines, and the names that it leaves undefined.
#ifndef PREINLINE_ELF_OBJECT_SYMBOLS_H
#define PREINLINE_ELF_OBJECT_SYMBOLS_H

#include "base/error.h"

// Each text is a run of NUL-terminated names. A zeroed value is empty.
typedef struct {
  Text defined, declared;
} ObjectSymbols;

// Reads the image of a file. Free `out` even after a failure.
bool object_symbols_read(const char *image, size_t size, ObjectSymbols *out, Error *error);
void object_symbols_free(ObjectSymbols *symbols);

#endif
