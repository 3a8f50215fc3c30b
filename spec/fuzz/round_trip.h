// What the readers' fuzzers share: whatever is read must be written in each format, and read back the same.
#ifndef PREINLINE_FUZZ_ROUND_TRIP_H
#define PREINLINE_FUZZ_ROUND_TRIP_H

#include <stdio.h>

#include "format/common/wire.h"
#include "format/format.h"
#include "profile/summary.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void require(bool ok, const char *what) {
  if (ok)
    return;
  (void)fprintf(stderr, "round trip: %s\n", what);
  abort();
}

// Frees both.
static inline void require_same_records(Profile *a, Profile *b) {
  Error error;
  Output first = {0};
  Output second = {0};
  // Text has no place for these.
  b->probe_based = a->probe_based;
  b->preinlined = a->preinlined;
  b->partial = a->partial;
  b->provenance = a->provenance;
  b->fs_discriminators = a->fs_discriminators;
  a->unique_names = b->unique_names = true;
  a->summary_kind = b->summary_kind = SUMMARY_PLAIN;
  a->stored_summary.cutoff_count = b->stored_summary.cutoff_count = 0;
  a->symbols.count = b->symbols.count = 0;
  require(format_write(a, &first, &(WriteOptions){0}, &error), error.message);
  require(format_write(b, &second, &(WriteOptions){0}, &error), error.message);
  require(first.buffer.count == second.buffer.count &&
              memcmp(first.buffer.items, second.buffer.items, first.buffer.count) == 0,
          "the profiles differ");
  output_close(&first);
  output_close(&second);
  profile_free(a);
  profile_free(b);
}

static inline Profile *read_back(const Output *output, const Names *functions) {
  Error error;
  Input input = input_of_bytes("written", output->buffer.items, output->buffer.count);
  Profile *profile = format_read(&input, &(ReadOptions){.functions = functions}, &error);
  require(profile, error.message);
  return profile;
}

static inline void check_format(Profile *profile, WriteOptions options) {
  Error error;
  Output output = {0};
  if (format_write(profile, &output, &options, &error) && output.buffer.count) {
    Profile *copy = read_back(&output, NULL);
    require(profile_sample_sum(copy) == profile_sample_sum(profile), "the sum of the samples changed");
    if (options.format == FORMAT_BINARY || options.md5)
      profile_free(copy);
    else
      require_same_records(profile_clone(profile), copy);
  }
  output_close(&output);
}

// The offset table must lead to what loading everything and cutting gives, which is how text is read.
static inline void check_selection(Profile *profile, const Names *functions) {
  Error error;
  Output binary = {0};
  Output text = {0};
  if (format_write(profile, &binary, &(WriteOptions){0}, &error) &&
      format_write(profile, &text, &(WriteOptions){.format = FORMAT_TEXT}, &error) && text.buffer.count) {
    Profile *from_binary = read_back(&binary, functions);
    Profile *from_text = read_back(&text, functions);
    require(profile_sample_sum(from_binary) == profile_sample_sum(from_text) &&
                profile_record_count(from_binary) == profile_record_count(from_text),
            "the selections differ");
    profile_free(from_binary);
    profile_free(from_text);
  }
  output_close(&binary);
  output_close(&text);
}

static inline int fuzz_profile(const uint8_t *data, size_t size) {
  Error error;
  Input input = input_of_bytes("input", data, size);
  Names functions = {0};
  require(names_intern(&functions, "left", strlen("left")), "out of memory");
  Profile *part = format_read(&input, &(ReadOptions){.functions = &functions, .fs_pass = FS_PASS_1}, &error);
  if (part)
    profile_free(part);

  input = input_of_bytes("input", data, size);
  Profile *profile = format_read(&input, &(ReadOptions){0}, &error);
  if (profile) {
    check_format(profile, (WriteOptions){.format = FORMAT_TEXT});
    check_format(profile, (WriteOptions){.format = FORMAT_BINARY});
    // The size picks the options, so that each run stays quick.
    check_format(profile, (WriteOptions){.split = size % 2 == 0, .compress = size % 7 == 0, .md5 = size % 5 == 0});
    check_selection(profile, &functions);
    profile_free(profile);
  }
  names_free(&functions);
  return 0;
}

#endif
