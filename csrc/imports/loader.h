// A model of what clang's sample loader (SampleProfileLoader) does to one module before a ThinLTO link, judged from the
// profile and the module's symbols alone. The `imports` command uses it to predict, before a build, which calls are
// inlined, which requests to inline are lost, and which functions are imported. docs/reference/imports.md lists its
// assumptions.
#ifndef PREINLINE_IMPORTS_LOADER_H
#define PREINLINE_IMPORTS_LOADER_H

#include "imports/state.h"

// Simulates the module's functions, callers first, and fills `loader->events`. Fails if memory runs out or `ask` fails.
bool loader_run(Loader *loader);

#endif
