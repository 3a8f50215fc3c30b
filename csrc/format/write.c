// Runs the right writer, and tells the user what the format cannot hold.
#include "format/writer.h"

#include <inttypes.h>
#include <stdio.h>

#include "profile/summary.h"

static void report_loss(Writer *writer, const char *severity, const char *what) {
  const char *format = writer->options->format == FORMAT_TEXT ? "text" : "raw binary";
  writer_check(writer, notes_add(&writer->profile->account.notes, "%sthe %s format cannot hold %s; use extbinary",
                                 severity, format, what));
}

static void note_loss(Writer *writer, bool lost, const char *what) {
  if (lost)
    report_loss(writer, "", what);
}

// For what a policy tells clang, without which clang builds another program.
static void warn_of_loss(Writer *writer, bool lost, const char *what) {
  if (lost)
    report_loss(writer, "warning: ", what);
}

// clang computes the summary of a text profile, so nothing is lost if that comes to the same.
static void warn_of_lost_summary(Writer *writer) {
  Profile *profile = writer->profile;
  const Summary *told = &profile->stored_summary;
  Summary own;
  if (!writer_check(writer, stored_summary_examine(profile)) || !profile_summary_is_chosen(profile) ||
      !writer_check(writer, summary_compute(profile, &own)))
    return;
  char thresholds[sizeof(Error)];
  (void)snprintf(thresholds, sizeof thresholds,
                 "a summary, so clang's hot and cold thresholds will be %" PRIu64 " and %" PRIu64 ", not %" PRIu64
                 " and %" PRIu64,
                 summary_threshold(&own, HOT_CUTOFF), summary_threshold(&own, COLD_CUTOFF),
                 summary_threshold(told, HOT_CUTOFF), summary_threshold(told, COLD_CUTOFF));
  warn_of_loss(writer, !summary_same_thresholds(told, &own), thresholds);
  warn_of_loss(writer, summary_working_set(told) != summary_working_set(&own), "the working set that clang is told");
}

static void note_losses(Writer *writer) {
  Profile *profile = writer->profile;
  const WriteOptions *options = writer->options;
  if (writer->has_checksums && !profile->probe_based)
    writer_check(writer,
                 notes_add(&profile->account.notes, "checksums are left out, because the profile is not probe-based"));
  if (options->format == FORMAT_EXTBINARY) {
    size_t known = writer->names.count - writer->hashed_names;
    if (known && writer->hashed_names && !options->md5)
      writer_check(writer, notes_add(&profile->account.notes,
                                     "some names are known only by their MD5, so the other %zu are stored that way too",
                                     known));
    return;
  }
  bool text = options->format == FORMAT_TEXT;
  bool marked = writer->attributes & ATTRIBUTE_SHOULD_INLINE;
  warn_of_loss(writer, profile->symbols.count > 0, "the symbol list");
  note_loss(writer, profile->partial, "the partial flag");
  note_loss(writer, profile->fs_discriminators, "the flag for flow-sensitive discriminators");
  note_loss(writer, writer->hashed_names > 0, "MD5 names, so they are written as numbers that clang will not match");
  note_loss(writer, options->md5 && !writer->hashed_names, "MD5 names, so the names are written in full");
  note_loss(writer, options->compress, "compressed sections");
  if (text)
    warn_of_lost_summary(writer);
  note_loss(writer, text && profile->preinlined && !marked, "the pre-inlined flag when no call is marked");
  note_loss(writer, text && !writer->records.count, "a profile with no records, so the file is empty");
  note_loss(writer, !text && profile->preinlined, "the pre-inlined flag");
  warn_of_loss(writer, !text && marked, "marks to inline");
  note_loss(writer, !text && writer->attributes && !marked, "attributes");
  note_loss(writer, !text && profile->provenance.source != COUNTS_UNKNOWN, "what the counts came from");
  note_loss(writer, !text && writer->has_vtables, "vtable counts");
  note_loss(writer, !text && options->split, "the split layout");
}

static bool write_any(Writer *writer) {
  ProfileFormat format = writer->options->format;
  if (writer->options->split && writer->contexts && format != FORMAT_BINARY)
    return fail(writer->error, "the split layout cannot hold contexts; nest the profile first");
  if (format == FORMAT_TEXT)
    return text_write(writer);
  return format == FORMAT_BINARY ? raw_write(writer) : extbinary_write(writer);
}

bool format_write(Profile *profile, Output *output, const WriteOptions *options, Error *error) {
  Writer writer = {.profile = profile, .options = options, .output = output, .error = error};
  bool ok = writer_check(&writer, writer_survey(&writer)) && write_any(&writer);
  if (ok)
    note_losses(&writer);
  writer_free(&writer);
  return writer.out_of_memory ? fail_memory(error) : ok;
}
