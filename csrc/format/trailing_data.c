#include "format/trailing_data.h"

void refuse_second_profile(Decoder *decoder) {
  if (!decoder_fetch(decoder, ULEB_MAX_BYTES))
    return;
  const uint8_t *bytes = decoder->at;
  if (has_magic(bytes, ULEB_MAX_BYTES, EXTBINARY_MAGIC) || has_magic(bytes, ULEB_MAX_BYTES, RAW_MAGIC) ||
      has_gcov_magic(bytes, ULEB_MAX_BYTES))
    decoder_fail(decoder, "a second profile starts here; binary profiles cannot be joined with `cat`, so give each "
                          "to `preinline merge`");
}

void report_stray_bytes(Decoder *decoder, size_t offset, size_t size) {
  if (!size)
    return;
  decoder_hold(decoder, "file", offset, size);
  refuse_second_profile(decoder);
  if (!decoder->failed)
    decoder_check(decoder, reader_warn(decoder->reader, "byte %zu: %zu byte%s no part of the profile, and left out",
                                       offset, size, size == 1 ? " is" : "s are"));
}

void refuse_lost_records(Decoder *decoder, bool passed_over) {
  uint64_t total = decoder->profile->stored_summary.total;
  if (total && (passed_over || decoder->names.count))
    decoder_fail(decoder, "the summary counts %" PRIu64 " samples, but there is no record; the file is %s", total,
                 passed_over ? "damaged, or from a newer LLVM" : "cut short or damaged");
}
