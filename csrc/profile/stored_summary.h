#include "profile/summary.h"
