#ifndef PREINLINE_FORMAT_GCOV_H
#define PREINLINE_FORMAT_GCOV_H

#include "format/reader.h"

bool gcov_read(ProfileReader *reader);

#endif
