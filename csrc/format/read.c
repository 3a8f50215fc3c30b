// Tells the formats apart, and runs the right reader.
#include "format/cut.h"
#include "format/reader.h"
#include "format/wire.h"

enum { FS_BASE_BITS = 8, FS_PASS_BITS = 6 };

void reader_use_fs_discriminators(Reader *reader) {
  FsPass pass = reader->options->fs_pass;
  reader->profile->fs_discriminators = true;
  if (pass != FS_PASS_LAST)
    reader->site_mask = site_make(UINT32_MAX, (1U << (FS_BASE_BITS + FS_PASS_BITS * (pass - FS_PASS_BASE))) - 1);
}

void reader_pass(Reader *reader, size_t from, size_t to) {
  // Touching a page maps its neighbours too, so some of what was released last time may be back.
  input_release(reader->input, count_subtract(from, (size_t)2 * READ_STRIDE_BYTES), to);
  reader->bytes_passed += to - from;
  progress_report(reader->options->progress, count_min(reader->bytes_passed, reader->input->size), reader->input->size);
}

bool reader_flush(Reader *reader, NodeId id) {
  if (!reader->samples.count)
    return true;
  bool ok = body_add(&node_at(reader->profile, id)->body, &reader->samples, &reader->profile->work);
  reader->samples.count = 0;
  return ok || fail_memory(reader->error);
}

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
  if (options->fs_discriminators)
    reader_use_fs_discriminators(&reader);
  bool ok = read_any(&reader);
  vec_free(&reader.samples);
  if (ok && options->functions)
    ok = cut_to_functions(profile, options->functions) || fail_memory(error);
  if (ok)
    return profile;
  profile_free(profile);
  return NULL;
}
