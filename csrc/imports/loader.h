// x
#ifndef PREINLINE_IMPORTS_LOADER_H
#define PREINLINE_IMPORTS_LOADER_H

#include "imports/state.h"

bool loader_run(Loader *loader);

#endif
