// The string table of a profile. Each name of a function or a vtable is interned once, and is known elsewhere by its
// NameId.
//
// LLVM also identifies a function by its GUID, the low 64 bits of the MD5 of its name, and an MD5 profile holds only
// GUIDs. A name and its GUID share one entry here, whichever is seen first. So profiles with and without names can be
// merged and compared.
#ifndef PREINLINE_PROFILE_NAMES_H
#define PREINLINE_PROFILE_NAMES_H

#include "base/arena.h"
#include "base/hash.h"
#include "base/span.h"
#include "symbol/suffix.h"

// Ids are given out in the order in which names are first seen, so no output may depend on their order.
typedef uint32_t NameId;
typedef VEC(NameId) NameIds;

enum { NO_NAME = 0, MAX_NAME_BYTES = 1 << 20 };

// A name of 10 to 20 digits is read as a GUID. No real symbol consists of digits alone, and fewer than one GUID in
// 10^10 is shorter.
enum { MIN_GUID_DIGITS = 10, MAX_GUID_DIGITS = 20 };

typedef struct {
  const char *text; // NUL-terminated, and never moved. While `hashed` is set, it is the GUID in decimal.
  uint64_t guid;
  uint32_t length;
  bool hashed;   // Only the GUID is known.
  bool is_plain; // The text has no blank, line break, `@` or `:`, so a context can hold it as it is.
} Name;

static inline Span name_span(const Name *name) { return (Span){name->text, name->text + name->length}; }

// Returns the GUID that a name stands for: its MD5, unless the text is a GUID in decimal.
uint64_t name_guid(Span name);

// Hashes a name's text into a key for a Map, which allows no key of 0.
static inline uint64_t name_key(Span name) { return hash_bytes(name.at, span_length(name)) | 1; }

// A zeroed table is empty. Once it holds a name, entry 0 is an empty placeholder for NO_NAME.
typedef struct {
  VEC(Name) entries;
  Index by_text, by_guid;
  Arena arena;
} Names;

// These three return the id of a name, which they add if it is new, or NO_NAME when memory runs out. Text of 10 to 20
// digits is taken as a GUID in decimal, since MD5 profiles are printed that way. The text must hold no NUL, and at most
// MAX_NAME_BYTES. names_import takes an entry of another table.
NameId names_intern(Names *names, const char *text, size_t length);
NameId names_intern_guid(Names *names, uint64_t guid);
NameId names_import(Names *names, const Name *foreign);

// These two return NO_NAME if the name is not in the table. Text also finds an entry of which only the GUID is known.
NameId names_find(const Names *names, const char *text, size_t length);
NameId names_find_guid(const Names *names, uint64_t guid);

static inline const Name *names_get(const Names *names, NameId id) { return &names->entries.items[id]; }

// Returns one more than the highest id, which is the length of an array indexed by NameId.
static inline size_t names_limit(const Names *names) { return names->entries.count; }

// As names_intern, for a name from a binary. A name that is too long is cut, and an empty one becomes `?`.
NameId names_intern_clipped(Names *names, Span name);

// Returns whether any name has a `.__uniq.` suffix. If `ids` is not NULL, only those names are considered.
bool names_have_unique_suffix(const Names *names, const NameIds *ids);

// Sorts the ids as LLVM sorts names: bytewise, or by GUID if any of them is hashed.
void names_sort(const Names *names, NameIds *ids);

// Copies the table, with the same ids. Free the copy even after a failure.
bool names_copy(Names *copy, const Names *names);
void names_free(Names *names);

#endif
