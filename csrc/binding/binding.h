#include "binding/common/handles.h"
