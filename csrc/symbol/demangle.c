#include "symbol/demangle.h"

#include "symbol/itanium_outline.h"
#include "symbol/suffix.h"

#include <setjmp.h>

// Otherwise libiberty.h declares a `basename` that clashes with the C library's.
#define HAVE_DECL_BASENAME 1
// Debian gives the header a folder, and other systems do not.
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

// libiberty has no version number. An old one lacks this function, and the compiler's error then quotes this line.
_Static_assert(sizeof &rust_demangle_callback, "libiberty is too old; preinline needs that of GCC 10 or later");

// LICENSE lists the files of libiberty that its two functions of this type bring in. Other functions bring in more.
typedef int Demangler(const char *name, int options, demangle_callbackref callback, void *opaque);

enum { MAX_MANGLED = 1 << 14 };

typedef struct {
  DemangledName *out;
  bool is_full;
  jmp_buf escape;
} Spelling;

static bool append(DemangledName *out, Span text) {
  if (span_length(text) > READABLE_CAPACITY - out->length)
    return false;
  memcpy(out->text + out->length, text.at, span_length(text));
  out->length += span_length(text);
  return true;
}

static void collect(const char *text, size_t length, void *opaque) {
  Spelling *spelling = opaque;
  spelling->is_full |= length > 0 && !append(spelling->out, (Span){text, text + length});
}

// The C++ demangler holds nothing but stack, so it can be left at once. Rust's may hold a block of memory.
static void collect_or_escape(const char *text, size_t length, void *opaque) {
  Spelling *spelling = opaque;
  collect(text, length, spelling);
  if (spelling->is_full)
    longjmp(spelling->escape, 1);
}

static bool spell(Demangler *demangler, Span name, int options, DemangledName *out) {
  char terminated[MAX_MANGLED];
  if (span_length(name) >= sizeof terminated)
    return false;
  memcpy(terminated, name.at, span_length(name));
  terminated[span_length(name)] = '\0';
  out->length = 0;
  Spelling spelling = {.out = out};
  if (setjmp(spelling.escape))
    return false;
  demangle_callbackref callback = demangler == rust_demangle_callback ? collect : collect_or_escape;
  return demangler(terminated, options | DMGL_PARAMS, callback, &spelling) && !spelling.is_full;
}

static bool spell_outline(Demangler *demangler, const NameScan *scan, DemangledName *out) {
  // Lifting the limit on depth lifts that on length too. An outline has its own, and no references.
  return scan->length > 0 && scan->length < OUTLINE_CAPACITY &&
         spell(demangler, span_of(scan->outline), DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT, out) &&
         append(out, span_of(scan->is_partial ? "..." : ""));
}

// An identifier may hold a dot, as those of Rust's legacy scheme do, if the name is a plain list of identifiers.
static const char *find_suffix(Span name) {
  uint64_t length;
  if (take_text(&name, "_ZN"))
    while (take_number(&name, &length) && length <= span_length(name))
      name.at += length;
  const char *dot = memchr(name.at, '.', span_length(name));
  return dot ? dot : name.end;
}

static bool append_suffix(DemangledName *out, Span suffix) {
  bool is_open = false;
  while (suffix.at < suffix.end) {
    if (take_linkage_suffix(&suffix))
      continue;
    if (!append(out, span_of(is_open ? "" : " (")) || !append(out, (Span){suffix.at, suffix.at + 1}))
      return false;
    is_open = true;
    suffix.at++;
  }
  return !is_open || append(out, span_of(")"));
}

bool demangle(Span name, DemangledName *out) {
  bool is_rust = span_starts_with(name, "_R");
  if ((!is_rust && !span_starts_with(name, "_Z")) || memchr(name.at, '\0', span_length(name)))
    return false;
  Span stem = {name.at, find_suffix(name)}, suffix = {stem.end, name.end};
  // Rust's legacy names are also C++ names, but for their escapes and their hash. They have no references.
  if (!is_rust && spell(rust_demangle_callback, stem, 0, out))
    return append_suffix(out, suffix);
  NameScan scan;
  (is_rust ? scan_rust_name : scan_itanium_name)(stem, &scan);
  Demangler *demangler = is_rust ? rust_demangle_callback : cplus_demangle_v3_callback;
  return (scan.is_tame && spell(demangler, stem, 0, out) && append_suffix(out, suffix)) ||
         (spell_outline(demangler, &scan, out) && append_suffix(out, suffix));
}
