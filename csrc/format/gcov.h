// Reads GCC's AutoFDO profiles, in the one gcov variant that LLVM also reads (its magic number is `adcg*704`). Such a
// profile has functions with nested inlinees, and no contexts, checksums or attributes. Like LLVM, we do not write it.
#ifndef PREINLINE_FORMAT_GCOV_H
#define PREINLINE_FORMAT_GCOV_H

#include "format/common/reader.h"

// Returns false after filling the reader's error.
bool gcov_read(ProfileReader *reader);

#endif
