// Demangles C++ and Rust symbols, so that listings and reports can show readable names. The work is done by libiberty's
// callback interface, which prints into our fixed buffer and allocates next to nothing. The symbol's suffix, such as
// `.cold`, is cut off first and appended in parentheses. A Rust name goes straight to libiberty. A C++ name is scanned
// first (itanium_outline.h), and if libiberty cannot read all of it, or would take too long, its outline is demangled
// instead: a simpler mangled name with `...` in place of the arguments.
#include "symbol/demangle.h"

#include "symbol/itanium_outline.h"
#include "symbol/suffix.h"

#include <setjmp.h>

// Without this macro, libiberty.h declares a `basename` that clashes with the C library's.
#define HAVE_DECL_BASENAME 1
// Debian gives the header a folder, and other systems do not.
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

// libiberty has no version number. An old one lacks this function, and the compiler's error then quotes this line.
_Static_assert(sizeof &rust_demangle_callback, "libiberty is too old; preinline needs that of GCC 10 or later");

// The type of the two functions of libiberty that we call. LICENSE lists the object files that they link in, and must
// be updated if any other function is used.
typedef int Demangler(const char *name, int options, demangle_callbackref callback, void *opaque);

// The longest mangled name that is given to libiberty, with its NUL.
enum { MAX_MANGLED_BYTES = 1 << 14 };

// The buffer for libiberty's output, and the point to which `collect` jumps once that buffer is full.
typedef struct {
  DemangledName *out;
  jmp_buf escape;
} DemanglerSink;

static bool append(DemangledName *out, Span text) {
  if (span_length(text) > DEMANGLED_CAPACITY - out->length)
    return false;
  memcpy(out->text + out->length, text.at, span_length(text));
  out->length += span_length(text);
  return true;
}

// libiberty cannot be told to stop, so this callback jumps out of it. That is safe because the demanglers keep their
// state on the stack. The one exception is that Rust's demangler leaks a small heap block if the jump comes while it
// prints a non-ASCII identifier.
static void collect(const char *text, size_t length, void *opaque) {
  DemanglerSink *sink = opaque;
  if (length && !append(sink->out, (Span){text, text + length}))
    longjmp(sink->escape, 1);
}

// Replaces `out` with the demangled name. Fails if libiberty cannot read the name, or if the result does not fit.
static bool run_demangler(Demangler *demangler, Span name, int options, DemangledName *out) {
  char terminated[MAX_MANGLED_BYTES];
  if (span_length(name) >= sizeof terminated)
    return false;
  memcpy(terminated, name.at, span_length(name));
  terminated[span_length(name)] = '\0';
  out->length = 0;
  DemanglerSink sink = {.out = out};
  if (setjmp(sink.escape))
    return false;
  return demangler(terminated, options | DMGL_PARAMS, collect, &sink);
}

// Demangles the whole C++ name if that can be done, or else its outline.
static bool demangle_itanium(Span name, DemangledName *out) {
  ItaniumScan scan;
  itanium_scan(name, &scan);
  if (scan.is_bounded && run_demangler(cplus_demangle_v3_callback, name, 0, out))
    return true;
  // DMGL_RET_DROP hides the return type, which in an outline is a placeholder. DMGL_NO_RECURSE_LIMIT lifts libiberty's
  // limit on a name's length, as well as that on recursion. That is safe, since an outline has a limit of its own, and
  // no back-references.
  return scan.length > 0 && scan.length < OUTLINE_CAPACITY &&
         run_demangler(cplus_demangle_v3_callback, span_of(scan.outline), DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT, out) &&
         append(out, span_of(scan.is_partial ? "..." : ""));
}

// Returns the dot that starts the name's suffix, or the name's end. The identifiers of Rust's legacy scheme may hold
// dots, so a leading list of length-prefixed identifiers is skipped first.
static const char *find_suffix(Span name) {
  uint64_t length;
  if (take_text(&name, "_ZN"))
    while (take_number(&name, &length) && length <= span_length(name))
      name.at += length;
  const char *dot = memchr(name.at, '.', span_length(name));
  return dot ? dot : name.end;
}

// Appends the suffixes in parentheses, without `.__uniq.N` and `.llvm.N`, which only make a static function's name
// unique or global. The rest is copied a byte at a time, since either may start at any dot.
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
  // A legacy Rust name is also a valid C++ name, so Rust's demangler goes first, to decode its escapes and drop its
  // hash.
  return (run_demangler(rust_demangle_callback, stem, 0, out) || (!is_rust && demangle_itanium(stem, out))) &&
         append_suffix(out, suffix);
}
