// The small pieces of the text format, which the reader parses and the writer checks names against.
#ifndef PREINLINE_FORMAT_TEXT_SYNTAX_H
#define PREINLINE_FORMAT_TEXT_SYNTAX_H

#include "profile/context.h"

#define VTABLES_WORD "vtables "
// A comment to LLVM, as in `# preinline: source=stacks samples_used=3000`.
#define PROVENANCE_SOURCE "# preinline: source="
#define PROVENANCE_SAMPLES " samples_used="

// The colon that ends a call target's name: the first that a whole word of digits follows. NULL if there is none.
const char *find_target_colon(Span targets);
// Whether an inlinee can have this name. A digit starts a count, unless it starts a GUID.
bool is_inlinee_name(Span name);

#endif
