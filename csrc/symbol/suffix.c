// Strips and recognises the suffixes that compilers and linkers add to a function's name, such as `.llvm.123` and
// `.cold`, so that a symbol, a DWARF name and a profile's name can be matched with each other. Most rules pass a table
// of suffixes to one of two helpers. strip_in_order removes each suffix at most once, in the table's order, as LLVM
// does. strip_numbered removes whichever suffix comes last, with its number.
#include "symbol/suffix.h"

// Strips each of `suffixes` in turn, once, from the end of the name. A suffix that ends in a dot is stripped with the
// text after that dot, as in `.llvm.123`. As in LLVM, a suffix counts only if no further dot follows it.
static Span strip_in_order(Span name, const char *const suffixes[]) {
  const char *dot = memrchr(name.at, '.', span_length(name));
  for (; dot && *suffixes; suffixes++) {
    // `lead` is the number of the suffix's characters that come before the name's last dot.
    size_t length = strlen(*suffixes), lead = (*suffixes)[length - 1] == '.' ? length - 1 : 0;
    if ((size_t)(dot - name.at) <= lead || !span_starts_with((Span){dot - lead, name.end}, *suffixes))
      continue;
    name.end = dot - lead;
    dot = memrchr(name.at, '.', span_length(name));
  }
  return name;
}

// Strips a final `.123`.
static Span without_number(Span name) {
  const char *digits = name.end;
  while (digits > name.at && is_digit(digits[-1]))
    digits--;
  return digits < name.end && digits > name.at && digits[-1] == '.' ? (Span){name.at, digits - 1} : name;
}

// Strips one of `words` and the number that may follow it. Returns an empty span if the name has no such suffix.
static Span strip_numbered(Span name, const char *const words[]) {
  name = without_number(name);
  Span last = {memrchr(name.at, '.', span_length(name)), name.end};
  // The test of the first letter saves most of the string comparisons.
  for (; last.at && span_length(last) > 1 && *words; words++)
    if (last.at[1] == (*words)[1] && span_equals(last, span_of(*words)))
      return (Span){name.at, last.at};
  return (Span){name.at, name.at};
}

// A profile holds a function under this name, by the rule of LLVM's FunctionSamples::getCanonicalFnName.
Span canonical_name(Span name) { return strip_in_order(name, (const char *const[]){PROMOTED_SUFFIX, ".part.", NULL}); }

Span without_unique_suffix(Span name) { return strip_in_order(name, (const char *const[]){UNIQUE_SUFFIX, NULL}); }

// The suffixes are those that llvm-profgen strips to match a symbol with its DWARF.
Span dwarf_name_of_symbol(const char *symbol) {
  static const char *const SUFFIXES[] = {".cleanup", ".destroy", ".resume",     ".cold",      ".warm", PROMOTED_SUFFIX,
                                         ".part.",   ".isra.",   ".constprop.", ".lto_priv.", NULL};
  return strip_in_order(span_of(symbol), SUFFIXES);
}

// clang names a version of a multiversioned function by its processor features, as in `f.sse4.2.0` and `f._Msve`.
static bool is_version_suffix(Span suffix) {
  static const char *const STARTS[] = {"default", "arch_", "_M",  "sse",    "ssse",    "avx",  "fma", "bmi",
                                       "popcnt",  "aes",   "mmx", "pclmul", "vpclmul", "gfni", "xop", "cmov"};
  for (size_t i = 0; i < sizeof STARTS / sizeof *STARTS; i++)
    if (span_starts_with(suffix, STARTS[i]))
      return true;
  return false;
}

// A version's suffix may hold dots itself, so it is recognised only at the name's first dot, and the name is cut there.
// Otherwise the name is cut at `.llvm.`, and loses the suffixes of clones and parts before that, in any order.
Span source_name_of_symbol(Span symbol) {
  static const char *const CLONES_AND_PARTS[] = {".part", ".__part",    ".cold",     ".warm",        ".eh",
                                                 ".isra", ".constprop", ".lto_priv", ".specialized", NULL};
  const char *first_dot = memchr(symbol.at, '.', span_length(symbol));
  if (!first_dot)
    return symbol;
  if (first_dot != symbol.at && is_version_suffix((Span){first_dot + 1, symbol.end}))
    return (Span){symbol.at, first_dot};
  const char *promoted = span_find(symbol, PROMOTED_SUFFIX);
  if (promoted && promoted != symbol.at)
    symbol.end = promoted;
  for (Span shorter; span_length(shorter = strip_numbered(symbol, CLONES_AND_PARTS));)
    symbol = shorter;
  return symbol;
}

// A fragment is a group of blocks that was moved out of its function, and is reached by jumps.
Span function_of_fragment(const char *symbol) {
  static const char *const FRAGMENTS[] = {".cold", ".warm", ".eh", ".__part", NULL};
  return strchr(symbol, '.') ? strip_numbered(span_of(symbol), FRAGMENTS) : (Span){symbol, symbol};
}

// The text `part.` matches both gcc's `.part.N` and LLVM's `.__part.N`.
bool names_part_of_function(const char *symbol) {
  const char *suffixes = source_name_of_symbol(span_of(symbol)).end;
  return span_length(function_of_fragment(symbol)) || strstr(suffixes, ".cold") || strstr(suffixes, "part.");
}

// LLVM numbers outlined regions from 1, so `f.cold.0` is not one.
bool names_outlined_region(const char *name) {
  const char *dot = strrchr(name, '.');
  return dot && dot[1] != '0' && is_digit(dot[1]) && span_ends_with((Span){name, dot}, ".cold");
}

bool take_linkage_suffix(Span *suffixes) {
  if (!take_text(suffixes, UNIQUE_SUFFIX) && !take_text(suffixes, PROMOTED_SUFFIX))
    return false;
  while (suffixes->at < suffixes->end && *suffixes->at != '.')
    suffixes->at++;
  return true;
}
