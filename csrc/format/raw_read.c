// Reads the raw binary format: a summary, the names, and records to the end of the file.
#include <inttypes.h>

#include "format/decoder.h"

bool raw_read(Reader *reader) {
  Decoder decoder = decoder_new(reader);
  decode_version(&decoder);
  decode_summary(&decoder);
  decode_string_table(&decoder);
  uint64_t records = 0;
  for (; decoder_left(&decoder); records++)
    decode_record(&decoder);
  // Nothing else shows a cut between two records. A part of a larger profile looks the same, so it is no error.
  uint64_t expected = reader->profile->stored_summary.num_functions;
  if (!decoder.failed && records < expected)
    decoder_check_memory(&decoder, notes_add(&reader->profile->account.notes,
                                             "%s holds %" PRIu64 " of the %" PRIu64
                                             " functions in its summary, and may be cut short",
                                             reader->input->name, records, expected));
  decoder_free(&decoder);
  return !decoder.failed;
}
