// Interned names. A name and its MD5 are one entry, whichever is seen first.
#ifndef PREINLINE_PROFILE_NAMES_H
#define PREINLINE_PROFILE_NAMES_H

#include "base/arena.h"
#include "base/hash.h"
#include "base/span.h"
#include "symbol/suffix.h"

// Ids follow the order of first sight, so no output may depend on them.
typedef uint32_t NameId;
typedef VEC(NameId) NameIds;

enum { NO_NAME = 0, MAX_NAME_BYTES = 1 << 20 };

typedef struct {
  const char *text; // NUL-terminated and never moved. The GUID in decimal while `hashed`.
  uint64_t guid;
  uint32_t length;
  bool hashed; // Only the GUID is known.
} Name;

static inline Span name_span(const Name *name) { return (Span){name->text, name->text + name->length}; }

// A name's text as a key for a Map, which takes no key of 0.
static inline uint64_t name_key(Span name) { return hash_bytes(name.at, span_length(name)) | 1; }

// A zeroed table is empty. Once it holds a name, entry 0 is an empty placeholder.
typedef struct {
  VEC(Name) entries;
  Index by_text, by_guid;
  Arena arena;
} Names;

// These return NO_NAME when memory runs out. Text of 10 to 20 digits is taken as the GUID that it spells, since
// that is how MD5 profiles print. The caller keeps text within MAX_NAME_BYTES and free of NUL bytes.
NameId names_intern(Names *names, const char *text, size_t length);
NameId names_intern_guid(Names *names, uint64_t guid);
NameId names_import(Names *names, const Name *foreign);

// These return NO_NAME for a stranger. Text also finds an entry of which only the GUID is known.
NameId names_find(const Names *names, const char *text, size_t length);
NameId names_find_guid(const Names *names, uint64_t guid);

static inline const Name *names_get(const Names *names, NameId id) { return &names->entries.items[id]; }

// One more than the highest id: the length of an array indexed by NameId.
static inline size_t names_limit(const Names *names) { return names->entries.count; }

// As names_intern, for a name from a binary, which may be empty or longer than any profile can hold.
NameId names_intern_clipped(Names *names, Span name);

// Whether any of the names has a `.__uniq.` suffix. With `ids`, only those names count.
bool names_have_unique_suffix(const Names *names, const NameIds *ids);

// Sorts as LLVM does: bytewise, or by GUID if any of `ids` is hashed.
void names_sort(const Names *names, NameIds *ids);

// Ids are kept.
bool names_copy(Names *copy, const Names *names);
void names_free(Names *names);

#endif
