// Reading and writing profiles in LLVM's formats.
#ifndef PREINLINE_FORMAT_FORMAT_H
#define PREINLINE_FORMAT_FORMAT_H

#include "format/reader.h"
#include "format/writer.h"

// Tells the format from the bytes. Returns NULL after a failure.
Profile *format_read(Input *input, const ReadOptions *options, Error *error);

// Whatever the format cannot hold goes into the profile's notes, or is an error if the result would be wrong.
// The caller commits the output, which is when a failure to write shows.
bool format_write(Profile *profile, Output *output, const WriteOptions *options, Error *error);

// Says what the start of an input is, if it is a file that users often give by mistake. NULL otherwise.
const char *format_diagnose(const Input *input);

#endif
