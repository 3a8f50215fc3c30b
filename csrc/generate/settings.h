// The choices that shape a generated profile.
#ifndef PREINLINE_GENERATE_SETTINGS_H
#define PREINLINE_GENERATE_SETTINGS_H

#include "profile/callers.h"

typedef struct {
  bool with_contexts;
  Shortening shortening;
  bool with_symbol_list;
  bool mends; // Departs from LLVM where its result is usable but wrong.
} Settings;

#endif
