// Reading and writing profiles in LLVM's formats.
#ifndef PREINLINE_FORMAT_FORMAT_H
#define PREINLINE_FORMAT_FORMAT_H

#include "io/input.h"
#include "io/output.h"
#include "io/progress.h"
#include "profile/profile.h"

typedef enum { FORMAT_EXTBINARY, FORMAT_TEXT, FORMAT_BINARY } ProfileFormat;

// The last pass whose bits a flow-sensitive discriminator keeps.
typedef enum { FS_PASS_LAST, FS_PASS_BASE, FS_PASS_1, FS_PASS_2, FS_PASS_3 } FsPass;

// Zeroed options read everything as it is.
typedef struct {
  const Names *functions; // Load only what a compiler would for a module with these functions.
  bool fs_discriminators; // Take the discriminators as flow-sensitive, which only extbinary can say itself.
  FsPass fs_pass;
  Progress *progress;
} ReadOptions;

typedef struct {
  ProfileFormat format;
  bool compress, md5; // Extbinary alone has these.
  bool split;         // Set the functions without inlinees apart.
  Progress *progress;
} WriteOptions;

// Tells the format from the bytes. Returns NULL after a failure.
Profile *format_read(Input *input, const ReadOptions *options, Error *error);

// Whatever the format cannot hold goes into the profile's notes, or is an error if the result would be wrong.
// The caller commits the output, which is when a failure to write shows.
bool format_write(Profile *profile, Output *output, const WriteOptions *options, Error *error);

// Says what the start of an input is, if it is a file that users often give by mistake. NULL otherwise.
const char *format_diagnose(const Input *input);

#endif
