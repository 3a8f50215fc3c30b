// Tells the formats apart, and runs the right reader.
#include "format/reader.h"
#include "format/wire.h"
#include "profile/summary.h"
#include "transform/prune.h"

// Text streams. The binary formats need the size of the file, and extbinary refers to offsets all over it.
static bool read_any(Reader *reader) {
  Input *input = reader->input;
  if (!input_fill(input, READ_STRIDE_BYTES, reader->error))
    return false;
  if (has_magic(input->bytes, input->size, EXTBINARY_MAGIC))
    return input_allow_seeks(input, reader->error) && extbinary_read(reader);
  if (has_magic(input->bytes, input->size, RAW_MAGIC))
    return input_allow_seeks(input, reader->error) && raw_read(reader);
  if (has_gcov_magic(input->bytes, input->size))
    return input_allow_seeks(input, reader->error) && gcov_read(reader);
  // Text has no magic number and its first name may look like anything, so a diagnosis only explains a failure.
  const char *diagnosis = format_diagnose(input);
  return text_read(reader) ||
         (diagnosis && !reader->error->out_of_memory && fail(reader->error, "%s: %s", input->name, diagnosis));
}

static bool has_counts(const Profile *profile) {
  for (NodeId id = 0; id < profile->nodes.count; id++) {
    const Node *node = node_at(profile, id);
    if (!node_has_record(node))
      continue;
    Sample sample = {0};
    for (BodyCursor cursor = body_cursor(&node->body); !sample.count && body_next(&cursor, &sample);)
      continue;
    if (node->total || node->head || sample.count)
      return true;
  }
  return false;
}

// A selective load may find nothing in a profile that has much.
static bool warn_if_empty(Reader *reader) {
  const Summary *whole = &reader->profile->stored_summary;
  return (reader->options->functions && (whole->total || whole->max_head)) || has_counts(reader->profile) ||
         reader_warn(reader, "the profile has no samples");
}

Profile *format_read(Input *input, const ReadOptions *options, Error *error) {
  Profile *profile = profile_new(LAYOUT_NESTED);
  if (!profile) {
    (void)fail_memory(error);
    return NULL;
  }
  Reader reader = {.input = input, .options = options, .profile = profile, .error = error, .site_mask = UINT64_MAX};
  reader.builder = (ProfileBuilder){.profile = profile, .error = error};
  if (options->fs_discriminators)
    reader_use_fs_discriminators(&reader);
  bool ok = read_any(&reader);
  builder_free(&reader.builder);
  profile->from_binary_file = profile->stored_summary.cutoff_count > 0; // Text has no summary.
  // That is also the cause of any damage that was found.
  if (input_has_changed(input))
    ok = fail(error, "%s: " INPUT_CHANGED, input->name);
  ok = ok && warn_if_empty(&reader);
  if (ok && reader.site_mask != UINT64_MAX && !options->functions)
    stored_summary_distrust(profile);
  if (ok && options->functions)
    ok = prune_to_functions(profile, options->functions) || fail_memory(error);
  if (ok)
    return profile;
  profile_free(profile);
  return NULL;
}
