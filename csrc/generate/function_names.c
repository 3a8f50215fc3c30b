#include "generate/function_names.h"

// A suffix counts only if no other dot follows it.
static Span strip(Span name, const char *const suffixes[]) {
  const char *dot = memrchr(name.at, '.', span_length(name));
  for (; dot && *suffixes; suffixes++) {
    size_t length = strlen(*suffixes), lead = (*suffixes)[length - 1] == '.' ? length - 1 : 0;
    if ((size_t)(dot - name.at) <= lead || !span_starts_with((Span){dot - lead, name.end}, *suffixes))
      continue;
    name.end = dot - lead;
    dot = memrchr(name.at, '.', span_length(name));
  }
  return name;
}

Span function_name_in_profiles(Span name) {
  static const char *const SUFFIXES[] = {".llvm.", ".part.", NULL};
  return strip(name, SUFFIXES);
}

Span function_name_of_symbol(const char *symbol) {
  static const char *const SUFFIXES[] = {".cleanup", ".destroy", ".resume",     ".cold",      ".warm", ".llvm.",
                                         ".part.",   ".isra.",   ".constprop.", ".lto_priv.", NULL};
  return strip(span_of(symbol), SUFFIXES);
}

NameId function_name_intern(Profile *profile, Span name) {
  size_t length = strnlen(name.at, count_min(span_length(name), MAX_NAME_BYTES));
  return length ? names_intern(&profile->names, name.at, length) : names_intern(&profile->names, "?", 1);
}
