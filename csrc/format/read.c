// Tells the formats apart, and runs the right reader.
#include "format/cut.h"
#include "format/reader.h"
#include "format/wire.h"

static bool read_any(Reader *reader) {
  const Input *input = reader->input;
  if (has_magic(input->bytes, input->size, EXTBINARY_MAGIC))
    return extbinary_read(reader);
  if (has_magic(input->bytes, input->size, RAW_MAGIC))
    return raw_read(reader);
  if (has_gcov_magic(input->bytes, input->size))
    return gcov_read(reader);
  // Text has no magic number and its first name may look like anything, so a diagnosis only explains a failure.
  if (text_read(reader))
    return true;
  const char *diagnosis = diagnose_input(input);
  return diagnosis && fail(reader->error, "%s: %s", input->name, diagnosis);
}

Profile *format_read(const Input *input, const ReadOptions *options, Error *error) {
  Profile *profile = profile_new(LAYOUT_NESTED);
  if (!profile) {
    error_set(error, "out of memory");
    return NULL;
  }
  Reader reader = {.input = input, .options = options, .profile = profile, .error = error, .site_mask = UINT64_MAX};
  reader.builder = (Builder){.profile = profile, .error = error};
  if (options->fs_discriminators)
    reader_use_fs_discriminators(&reader);
  bool ok = read_any(&reader);
  builder_free(&reader.builder);
  if (ok && options->functions)
    ok = cut_to_functions(profile, options->functions) || fail_memory(error);
  if (ok)
    return profile;
  profile_free(profile);
  return NULL;
}
