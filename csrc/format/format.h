// Reads and writes sample profiles in the file formats that LLVM uses: text, extensible binary (extbinary), raw binary
// and, for reading only, GCC's gcov variant. This header is the entry point of the folder, and does the job of LLVM's
// SampleProfReader and SampleProfWriter.
//
// Every format loads into the same trie (profile/profile.h), so any profile can be written in any format that has room
// for its contents. reader.h and writer.h define the options. docs/reference/formats.md tabulates what each format can
// hold.
#ifndef PREINLINE_FORMAT_FORMAT_H
#define PREINLINE_FORMAT_FORMAT_H

#include "format/common/reader.h"
#include "format/common/writer.h"

// Detects the format from the input's first bytes, and returns a new profile that the caller frees. Returns NULL after
// a failure. Warnings about the input go into the profile's notes.
Profile *format_read(Input *input, const ReadOptions *options, Error *error);

// Writes the profile in the format that `options` names. Data that the format cannot hold is left out with a note in
// the profile, or causes an error if the file would be wrong without it. The caller commits the output, and learns only
// then of a failed write.
bool format_write(Profile *profile, Output *output, const WriteOptions *options, Error *error);

// Recognises files that users often pass by mistake, such as a gzip file or an instrumentation profile, from the bytes
// in the input's window. Returns advice for the error message, or NULL if the input is none of those.
const char *format_diagnose(const Input *input);

#endif
