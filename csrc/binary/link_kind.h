// How a binary was compiled and linked, which decides the options that its next build can take.
#ifndef PREINLINE_BINARY_LINK_KIND_H
#define PREINLINE_BINARY_LINK_KIND_H

#include "binary/binary.h"

typedef enum { LINKER_UNKNOWN, LINKER_GNU, LINKER_LLD } LinkerKind;

// From the .comment section. GNU ld and gold leave no name there, so they are taken for granted if no other does.
LinkerKind binary_linker(const Binary *binary);

// They last until the binary is closed.
typedef VEC(const char *) Producers;

// Appends what LLVM's compilers and lld say of themselves, such as "Debian clang version 14.0.6". Reads all of
// .debug_str if .comment names no compiler, so no other thread may use the binary meanwhile.
bool binary_producers(Binary *binary, Producers *out, Error *error);

typedef struct {
  bool by_lld;
  bool lto, thin_lto;
  bool distinct_files; // No two of its source files were given to the compiler under one name.
} LinkFacts;

// Fails only when memory runs out.
bool binary_link_facts(const Binary *binary, LinkFacts *out);

// ThinLTO renames a static function that another module uses, with a hash that changes in every build. An option
// makes it use the source file's name instead, which is safe where those differ.
static inline bool can_name_statics_by_file(LinkFacts facts) { return facts.thin_lto && facts.distinct_files; }

#endif
