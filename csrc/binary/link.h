// How a binary was linked, which decides the options that its next link can take.
#ifndef PREINLINE_BINARY_LINK_H
#define PREINLINE_BINARY_LINK_H

#include "binary/binary.h"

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
