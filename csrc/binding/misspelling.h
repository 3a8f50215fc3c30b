// The one wording for a name that is not known: of an option, a field, a parameter or a choice.
#ifndef PREINLINE_BINDING_MISSPELLING_H
#define PREINLINE_BINDING_MISSPELLING_H

#include "binding/binding.h"

// Raises about the value at `index`. `known` ends with NULL, and `what` is as in "option".
int refuse_unknown(lua_State *L, const char *what, int index, const char *const known[]);

#endif
