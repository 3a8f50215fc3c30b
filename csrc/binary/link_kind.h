// What a binary reveals about how it was built: its linker, the versions of its compilers, and whether it used LTO or
// ThinLTO. These facts decide which options we advise for the next build, and which calls clang will be able to inline.
#ifndef PREINLINE_BINARY_LINK_KIND_H
#define PREINLINE_BINARY_LINK_KIND_H

#include "binary/binary.h"

typedef enum { LINKER_UNKNOWN, LINKER_GNU, LINKER_LLD } LinkerKind;

// Identifies the linker from the .comment section. GNU ld and gold leave no name there, so they are assumed if the
// section exists and names no other linker.
LinkerKind binary_linker(const Binary *binary);

// Version strings, which last until the binary is closed.
typedef VEC(const char *) Producers;

// Appends the version strings of clang, rustc and lld, such as "Debian clang version 14.0.6". If .comment names no
// compiler, all of .debug_str is loaded into the binary's cache of that section, without taking the DWARF reader's
// lock. So no other thread may use the binary meanwhile.
bool binary_producers(Binary *binary, Producers *out, Error *error);

typedef struct {
  bool by_lld;         // binary_linker returns LINKER_LLD.
  bool lto, thin_lto;  // `lto` is set for either kind.
  bool distinct_files; // No two source files were given to the compiler under the same name.
} LinkFacts;

// Infers the facts from the symbols and the DWARF. Fails only when memory runs out.
bool binary_link_facts(const Binary *binary, LinkFacts *out);

// Whether the next build can give static functions stable names. ThinLTO renames a static function that another module
// uses to `f.llvm.HASH`. The hash is of its module's bitcode, so it changes whenever that code does, as with a new
// profile. LLVM's -use-source-filename-for-promoted-locals makes it use the source file's name instead, which is safe
// only if those names are distinct.
static inline bool can_name_statics_by_file(LinkFacts facts) { return facts.thin_lto && facts.distinct_files; }

#endif
