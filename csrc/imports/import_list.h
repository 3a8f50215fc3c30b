// x
#ifndef PREINLINE_IMPORTS_IMPORT_LIST_H
#define PREINLINE_IMPORTS_IMPORT_LIST_H

#include "imports/state.h"

bool import_list_add(Loader *loader, LoaderVisit top, NameId condition);

#endif
