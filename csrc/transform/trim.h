#include "transform/prune.h"
