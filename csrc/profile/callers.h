#include "profile/context.h"
