// LLVM's extensible binary format (extbinary), which is our default and the only format that holds everything in a
// profile. A file is a table of typed sections (wire.h), each of which may be compressed with zlib. Its offset table
// lets a compiler load only the records that one module needs.
//
// extbinary_read.c and sections.c read the format, and extbinary_write.c writes it.
#ifndef PREINLINE_FORMAT_EXTBINARY_H
#define PREINLINE_FORMAT_EXTBINARY_H

#include "format/common/reader.h"
#include "format/common/writer.h"

// extbinary_read returns false after filling the reader's error. extbinary_write can run out of memory and still return
// true, so its caller must also test the writer's `out_of_memory`.
bool extbinary_read(ProfileReader *reader);
bool extbinary_write(ProfileWriter *writer);

#endif
