// Puts the parts of a listing together.
#include "listing/listing.h"

#include "listing/lister.h"
#include "profile/summary.h"
#include "profile/trie.h"

static void list_function(Writer *writer, const char *function) {
  const Profile *profile = writer->profile;
  NameId name = writer->contexts ? NO_NAME : names_find(&profile->names, function, strlen(function));
  list_record_as_text(writer, name ? trie_find_child(profile, ROOT, 0, name) : NO_NODE);
}

static void list_records(Writer *writer, const ListingOptions *options) {
  if (options->json)
    list_records_as_json(writer);
  else if (options->function)
    list_function(writer, options->function);
  else
    for (size_t i = 0; i < writer->records.count && writer_is_sound(writer); i++)
      list_record_as_text(writer, writer_take_record(writer, i).node);
}

static void list_symbols(Writer *writer, const Names *names) {
  Profile *profile = writer->profile;
  names_sort(names, &profile->symbols);
  const NameId *symbols = profile->symbols.items;
  list_text(writer->output, "======== Dump profile symbol list ========\n");
  for (size_t i = 0; i < profile->symbols.count; i++)
    if (i == 0 || symbols[i] != symbols[i - 1]) {
      list_name(writer->output, names_get(names, symbols[i])->text);
      list_text(writer->output, "\n");
    }
}

static void list_figures(Writer *writer, const ListingOptions *options) {
  Summary summary = writer->profile->stored_summary;
  if (!summary.cutoff_count && !writer_check(writer, summary_compute(writer->profile, &summary)))
    return;
  if (options->summary)
    list_summary(writer->output, &summary);
  if (options->hot)
    list_hot_records(writer, summary_threshold(&summary, HOT_CUTOFF), options->hot_limit);
}

static bool list_parts(Profile *profile, const Names *symbol_names, Output *output, const ListingOptions *options,
                       Error *error) {
  WriteOptions pace = {.progress = options->progress};
  Writer writer = {.profile = profile, .options = &pace, .output = output, .error = error};
  if (writer_check(&writer, writer_survey(&writer))) {
    list_records(&writer, options);
    if (options->symbols)
      list_symbols(&writer, symbol_names);
    if (options->summary || options->hot)
      list_figures(&writer, options);
  }
  writer_free(&writer);
  return !writer.out_of_memory || fail_memory(error);
}

// Ids are kept.
static bool hash_names(Names *hashed, const Names *names, Error *error) {
  for (NameId id = 1; id < names_limit(names); id++) {
    NameId same = names_intern_guid(hashed, names_get(names, id)->guid);
    if (same != id)
      return same ? fail(error, "two names have the same MD5") : fail_memory(error);
  }
  return true;
}

bool listing_write(Profile *profile, Output *output, const ListingOptions *options, Error *error) {
  Names known = profile->names, hashed = {0};
  bool ok = !options->md5 || hash_names(&hashed, &known, error);
  if (options->md5)
    profile->names = hashed;
  ok = ok && list_parts(profile, &known, output, options, error);
  profile->names = known;
  names_free(&hashed);
  return ok;
}
