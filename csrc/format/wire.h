// The constants of the binary formats.
#ifndef PREINLINE_FORMAT_WIRE_H
#define PREINLINE_FORMAT_WIRE_H

#include "base/number.h"
#include "base/vec.h"

#define RAW_MAGIC UINT64_C(0x5350524f463432ff)
#define EXTBINARY_MAGIC UINT64_C(0x5350524f46343204)
#define GCOV_MAGIC "adcg*704"

enum { WIRE_VERSION = 103, MAX_TABLE_NAMES = 1 << 25 };

typedef enum {
  SECTION_SUMMARY = 1,
  SECTION_NAMES = 2,
  SECTION_SYMBOLS = 3,
  SECTION_OFFSETS = 4,
  SECTION_METADATA = 5,
  SECTION_CONTEXTS = 6,
  SECTION_RECORDS = 32,
  // Our own: a CountSource and the number of samples used. LLVM skips a type that it does not know, and numbers its own
  // from 1 and from 32.
  SECTION_PROVENANCE = 0x7072,
} SectionType;

// An entry of extbinary's section table: four little-endian words.
typedef struct {
  uint64_t type, flags, offset, size;
} SectionHeader;

static inline SectionHeader section_header_get(const uint8_t *entry) {
  return (SectionHeader){
      word_get(entry + offsetof(SectionHeader, type)), word_get(entry + offsetof(SectionHeader, flags)),
      word_get(entry + offsetof(SectionHeader, offset)), word_get(entry + offsetof(SectionHeader, size))};
}

// The low half of the flags is common to all sections, and the high half depends on the type.
#define FLAG(bit) (UINT64_C(1) << (bit))
#define ANY_COMPRESSED FLAG(0)
#define ANY_FLAT FLAG(1)
#define SUMMARY_PARTIAL FLAG(32)
#define SUMMARY_CONTEXTS FLAG(33)
#define SUMMARY_FS_DISCRIMINATORS FLAG(34)
#define SUMMARY_PREINLINED FLAG(36)
#define SUMMARY_VTABLES FLAG(37)
#define NAMES_MD5 FLAG(32)
#define NAMES_FIXED_LENGTH FLAG(33)
#define NAMES_UNIQUE FLAG(34)
#define OFFSETS_ORDERED FLAG(32)
#define METADATA_CHECKSUMS FLAG(32)
#define METADATA_ATTRIBUTES FLAG(33)

enum { INFLATED_BYTES_FLOOR = 1 << 29, INFLATED_BYTES_PER_FILE_BYTE = 32 };

// How large the compressed sections of one file may become, together.
static inline uint64_t inflated_limit(uint64_t file_size) {
  return count_max(INFLATED_BYTES_FLOOR, file_size * INFLATED_BYTES_PER_FILE_BYTE);
}

// Bytes that end inside the magic number count too, so that a reader can say that they are cut short.
static inline bool has_magic(const void *bytes, size_t size, uint64_t magic) {
  uint8_t encoded[ULEB_MAX_BYTES];
  size_t length = (size_t)(uleb_put(encoded, magic) - encoded);
  return size && memcmp(bytes, encoded, count_min(length, size)) == 0;
}

static inline bool has_gcov_magic(const void *bytes, size_t size) {
  return size >= strlen(GCOV_MAGIC) && memcmp(bytes, GCOV_MAGIC, strlen(GCOV_MAGIC)) == 0;
}

#endif
