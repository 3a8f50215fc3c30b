// Interns the function names of a profile. Two hash indexes lead to each entry: one by text, and one by GUID, which is
// LLVM's 64-bit MD5 of the name. Text is looked up first, so the MD5 is computed only for a new name. If the table
// already has that GUID without text, from an MD5 profile, the entry gains the text and keeps its id.
#include "profile/names.h"

#include "base/number.h"

#include <inttypes.h>
#include <stdio.h>

// Returns whether the text is a GUID in decimal, as an MD5 profile prints it.
static bool parse_guid(const char *text, size_t length, uint64_t *guid) {
  Span rest = {text, text + length};
  return length >= MIN_GUID_DIGITS && text[0] != '0' && take_number(&rest, guid) && rest.at == rest.end;
}

uint64_t name_guid(Span name) {
  uint64_t guid;
  return parse_guid(name.at, span_length(name), &guid) ? guid : guid_of(name.at, span_length(name));
}

static NameId find_text(const Names *names, const char *text, size_t length, uint64_t hash) {
  for (IndexProbe probe = index_probe(&names->by_text, hash); index_next(&probe);) {
    const Name *name = names_get(names, probe.id);
    if (name->length == length && memcmp(name->text, text, length) == 0)
      return probe.id;
  }
  return NO_NAME;
}

NameId names_find_guid(const Names *names, uint64_t guid) {
  for (IndexProbe probe = index_probe(&names->by_guid, hash_pair(guid, 0)); index_next(&probe);)
    if (names_get(names, probe.id)->guid == guid)
      return probe.id;
  return NO_NAME;
}

NameId names_find(const Names *names, const char *text, size_t length) {
  NameId id = find_text(names, text, length, hash_bytes(text, length));
  return id ? id : names_find_guid(names, name_guid((Span){text, text + length}));
}

// Gives an entry its own copy of its text.
static bool own_text(Names *names, Name *name) {
  name->text = arena_copy(&names->arena, name->text, name->length);
  name->is_plain = name->text && name->length && !strpbrk(name->text, " \t\r\n@:");
  return name->text;
}

static NameId add_entry(Names *names, Name name) {
  // Id 0 is NO_NAME, so the first name is preceded by a placeholder.
  if (!names->entries.count && !vec_push(&names->entries, (Name){.text = ""}))
    return NO_NAME;
  NameId id = (NameId)names->entries.count;
  bool added = own_text(names, &name) && id < UINT32_MAX && vec_push(&names->entries, name) &&
               index_add(&names->by_guid, hash_pair(name.guid, 0), id);
  return added ? id : NO_NAME;
}

NameId names_intern_guid(Names *names, uint64_t guid) {
  NameId id = names_find_guid(names, guid);
  if (id)
    return id;
  char digits[MAX_GUID_DIGITS + 1];
  int length = snprintf(digits, sizeof digits, "%" PRIu64, guid);
  return add_entry(names, (Name){.text = digits, .length = (uint32_t)length, .guid = guid, .hashed = true});
}

// Adds text that `by_text` does not hold yet. An entry that has only the text's GUID is completed in place.
static NameId add_text(Names *names, Name name, uint64_t hash) {
  NameId id = names_find_guid(names, name.guid);
  if (id && names_get(names, id)->hashed) {
    if (!own_text(names, &name))
      return NO_NAME;
    names->entries.items[id] = name;
  } else {
    id = add_entry(names, name);
  }
  return id && index_add(&names->by_text, hash, id) ? id : NO_NAME;
}

NameId names_intern(Names *names, const char *text, size_t length) {
  uint64_t hash = hash_bytes(text, length);
  NameId id = find_text(names, text, length, hash);
  if (id)
    return id;
  uint64_t guid;
  if (parse_guid(text, length, &guid))
    return names_intern_guid(names, guid);
  return add_text(names, (Name){.text = text, .length = (uint32_t)length, .guid = guid_of(text, length)}, hash);
}

// Interns an entry of another profile's table. Its GUID is reused, which saves computing the MD5 again.
NameId names_import(Names *names, const Name *foreign) {
  if (foreign->hashed)
    return names_intern_guid(names, foreign->guid);
  uint64_t hash = hash_bytes(foreign->text, foreign->length);
  NameId id = find_text(names, foreign->text, foreign->length, hash);
  return id ? id : add_text(names, *foreign, hash);
}

static int compare_text(const void *a, const void *b, void *names) {
  return strcmp(names_get(names, *(const NameId *)a)->text, names_get(names, *(const NameId *)b)->text);
}

static int compare_guids(const void *a, const void *b, void *names) {
  return COMPARE(names_get(names, *(const NameId *)a)->guid, names_get(names, *(const NameId *)b)->guid);
}

void names_sort(const Names *names, NameIds *ids) {
  bool hashed = false;
  for (size_t i = 0; i < ids->count; i++)
    hashed |= names_get(names, ids->items[i])->hashed;
  if (ids->count)
    qsort_r(ids->items, ids->count, sizeof *ids->items, hashed ? compare_guids : compare_text, (void *)names);
}

bool names_copy(Names *copy, const Names *names) {
  *copy = (Names){0};
  if (!vec_append(&copy->entries, names->entries.items, names->entries.count))
    return false;
  for (size_t id = 0; id < copy->entries.count; id++) {
    Name *name = &copy->entries.items[id];
    name->text = arena_copy(&copy->arena, name->text, name->length);
    if (!name->text)
      return false;
  }
  return index_copy(&copy->by_text, &names->by_text) && index_copy(&copy->by_guid, &names->by_guid);
}

void names_free(Names *names) {
  vec_free(&names->entries);
  index_free(&names->by_text);
  index_free(&names->by_guid);
  arena_free(&names->arena);
}

// Interns a name from a binary, which may break the rules for names: it is cut at a NUL or at MAX_NAME_BYTES, and an
// empty one becomes `?`.
NameId names_intern_clipped(Names *names, Span name) {
  size_t length = strnlen(name.at, count_min(span_length(name), MAX_NAME_BYTES));
  return length ? names_intern(names, name.at, length) : names_intern(names, "?", 1);
}

bool names_have_unique_suffix(const Names *names, const NameIds *ids) {
  for (size_t i = 0; i < (ids ? ids->count : names_limit(names)); i++)
    if (strstr(names_get(names, ids ? ids->items[i] : (NameId)i)->text, UNIQUE_SUFFIX))
      return true;
  return false;
}
