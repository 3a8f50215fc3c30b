#ifndef PREINLINE_FORMAT_EXTBINARY_H
#define PREINLINE_FORMAT_EXTBINARY_H

#include "format/reader.h"
#include "format/writer.h"

bool extbinary_read(ProfileReader *reader);
bool extbinary_write(ProfileWriter *writer);

#endif
