// Reads the raw binary format: a summary, the names, and records to the end of the file.
#include <inttypes.h>

#include "format/trailing_data.h"

static bool has_unused_name(const Decoder *decoder) {
  for (size_t i = 0; i < decoder->names.count; i++)
    if (!decoder->names.items[i].id)
      return true;
  return false;
}

// Nothing else shows a cut between two records. A part of a larger profile looks the same, but uses all of its names.
static void note_missing_records(Decoder *decoder) {
  uint64_t expected = decoder->profile->stored_summary.num_functions;
  if (!decoder->records)
    refuse_lost_records(decoder, false);
  if (!decoder->failed && decoder->records < expected)
    decoder_check_memory(decoder, notes_add(&decoder->profile->account.notes,
                                            "%s%s holds %" PRIu64 " of the %" PRIu64
                                            " functions in its summary, and may be cut short",
                                            has_unused_name(decoder) ? "warning: " : "", decoder->reader->input->name,
                                            decoder->records, expected));
}

bool raw_read(Reader *reader) {
  Decoder decoder = decoder_new(reader);
  decode_version(&decoder);
  decode_summary(&decoder);
  decode_string_table(&decoder);
  while (decoder_left(&decoder)) {
    refuse_second_profile(&decoder);
    decode_record(&decoder);
  }
  note_missing_records(&decoder);
  decoder_free(&decoder);
  return !decoder.failed;
}
