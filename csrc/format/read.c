// Tells the formats apart, and runs the right reader.
#include "format/cut.h"
#include "format/reader.h"
#include "format/wire.h"

// Text streams. The binary formats refer to offsets all over the file, so they need it whole.
static bool read_any(Reader *reader) {
  Input *input = reader->input;
  if (!input_fill(input, READ_STRIDE_BYTES, reader->error))
    return false;
  if (has_magic(input->bytes, input->size, EXTBINARY_MAGIC))
    return input_load(input, reader->error) && extbinary_read(reader);
  if (has_magic(input->bytes, input->size, RAW_MAGIC))
    return input_load(input, reader->error) && raw_read(reader);
  if (has_gcov_magic(input->bytes, input->size))
    return input_load(input, reader->error) && gcov_read(reader);
  // Text has no magic number and its first name may look like anything, so a diagnosis only explains a failure.
  const char *diagnosis = diagnose_input(input);
  return text_read(reader) || (diagnosis && fail(reader->error, "%s: %s", input->name, diagnosis));
}

Profile *format_read(Input *input, const ReadOptions *options, Error *error) {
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
