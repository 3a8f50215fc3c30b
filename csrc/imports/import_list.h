// Predicts the functions that clang's sample loader asks ThinLTO to import, for the model in imports/loader.h. The
// loader cannot inline a callee from another module before the link, so it requests the bodies that it may want to
// inline once they are imported.
#ifndef PREINLINE_IMPORTS_IMPORT_LIST_H
#define PREINLINE_IMPORTS_IMPORT_LIST_H

#include "imports/state.h"

// Logs an EVENT_IMPORT for each function that the subtree at `top` makes the current function import. `condition` is
// the callee at `top` if the module neither defines nor declares it, since the imports then happen only if that call is
// indirect. Otherwise `condition` is NO_NAME. Fails if memory runs out or `ask` fails.
bool import_list_add(Loader *loader, LoaderVisit top, NameId condition);

#endif
