#include "dwarf/debug_info.h"
