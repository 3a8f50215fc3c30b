// The on-disk constants of LLVM's binary sample profile formats: magic numbers, the version, and extbinary's section
// types, section header and flags. The readers, the writers and the listing of sections all take them from here.
//
// An extbinary file is the magic number and the version in ULEB128, a 64-bit count of sections, a SectionHeader for
// each, and then the sections' payloads.
#ifndef PREINLINE_FORMAT_COMMON_WIRE_H
#define PREINLINE_FORMAT_COMMON_WIRE_H

#include "base/number.h"
#include "base/vec.h"

#define RAW_MAGIC UINT64_C(0x5350524f463432ff)
#define EXTBINARY_MAGIC UINT64_C(0x5350524f46343204)
#define GCOV_MAGIC "adcg*704"

// LLVM 14 to 22 all write version 103. The limit on the entries of a name table or symbol list is ours.
enum { WIRE_VERSION = 103, MAX_TABLE_NAMES = 1 << 25 };

typedef enum {
  SECTION_SUMMARY = 1,  // The profile summary, from which clang takes its hot and cold thresholds.
  SECTION_NAMES = 2,    // The name table, as strings or as MD5 hashes.
  SECTION_SYMBOLS = 3,  // The profile symbol list: all functions of the profiled binary.
  SECTION_OFFSETS = 4,  // The function offset table, which lets a compiler load only some records.
  SECTION_METADATA = 5, // The probe checksum and the attributes of each record.
  SECTION_CONTEXTS = 6, // The CS name table: the frames of each calling context.
  SECTION_RECORDS = 32, // The records with their samples.
  // This type is preinline's own. The section holds a CountSource and the number of profiler samples behind the counts.
  // LLVM skips a type that it does not know, and numbers its own types from 1 and from 32.
  SECTION_PROVENANCE = 0x7072,
} SectionType;

// An entry of extbinary's section table (LLVM's SecHdrTableEntry), stored as four little-endian 64-bit words. `offset`
// counts from the start of the file, and `size` is the size as stored, after any compression.
typedef struct {
  uint64_t type, flags, offset, size;
} SectionHeader;

// Decodes the sizeof(SectionHeader) bytes at `entry`.
static inline SectionHeader section_header_get(const uint8_t *entry) {
  return (SectionHeader){
      word_get(entry + offsetof(SectionHeader, type)), word_get(entry + offsetof(SectionHeader, flags)),
      word_get(entry + offsetof(SectionHeader, offset)), word_get(entry + offsetof(SectionHeader, size))};
}

// The low 32 bits of a section's flags mean the same for every type, and the high 32 depend on the type. Each name
// below starts with the type that the flag belongs to, or with ANY.
#define FLAG(bit) (UINT64_C(1) << (bit))
#define ANY_COMPRESSED FLAG(0)
#define ANY_FLAT FLAG(1) // With --split-layout, the section covers the functions with no inlinees.
#define SUMMARY_PARTIAL FLAG(32)
#define SUMMARY_CONTEXTS FLAG(33)
#define SUMMARY_FS_DISCRIMINATORS FLAG(34)
#define SUMMARY_PREINLINED FLAG(36)
#define SUMMARY_VTABLES FLAG(37)
#define NAMES_MD5 FLAG(32)
#define NAMES_FIXED_LENGTH FLAG(33)
#define NAMES_UNIQUE FLAG(34) // Some name has the suffix `.__uniq.`, so clang must not strip it in look-ups.
#define OFFSETS_ORDERED FLAG(32)
#define METADATA_CHECKSUMS FLAG(32)
#define METADATA_ATTRIBUTES FLAG(33)

enum { INFLATED_BYTES_FLOOR = 1 << 29, INFLATED_BYTES_PER_FILE_BYTE = 32 };

// Returns the most bytes that the compressed sections of a file may inflate to, together. The limit keeps a small
// damaged file from exhausting memory.
static inline uint64_t inflated_limit(uint64_t file_size) {
  return count_max(INFLATED_BYTES_FLOOR, file_size * INFLATED_BYTES_PER_FILE_BYTE);
}

// Returns whether the bytes start with the magic number in ULEB128. Bytes that end inside the number match too, so that
// the reader can report a file that is cut short.
static inline bool has_magic(const void *bytes, size_t size, uint64_t magic) {
  uint8_t encoded[ULEB_MAX_BYTES];
  size_t length = (size_t)(uleb_put(encoded, magic) - encoded);
  return size && memcmp(bytes, encoded, count_min(length, size)) == 0;
}

static inline bool has_gcov_magic(const void *bytes, size_t size) {
  return size >= strlen(GCOV_MAGIC) && memcmp(bytes, GCOV_MAGIC, strlen(GCOV_MAGIC)) == 0;
}

#endif
