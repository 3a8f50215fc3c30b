// Files that users hand over in place of a sample profile, and what to do about each.
#include "format/reader.h"

#include <strings.h>

#define SIGNATURE(bytes, advice) {bytes, sizeof(bytes) - 1, advice}
#define COMPRESSED(tool) "this file is compressed with " tool "; decompress it first"
#define WIDE_TEXT(encoding) "this is " encoding " text; save it as UTF-8"
#define GCOV_VERSION(number) "gcov version " number " is not supported; only *704 is, as in LLVM"
#define RECORDING "this is a perf.data recording; turn it into a profile with `preinline generate`"
#define INSTRUMENTATION "this is an instrumentation profile, not a sample profile"

static const struct {
  const char *bytes;
  size_t size;
  const char *advice;
} SIGNATURES[] = {
    SIGNATURE("\x1f\x8b", COMPRESSED("gzip")),
    SIGNATURE("\x28\xb5\x2f\xfd", COMPRESSED("zstd")),
    SIGNATURE("\xfd\x37\x7a\x58\x5a", COMPRESSED("xz")),
    SIGNATURE("BZh91AY&SY", COMPRESSED("bzip2")),
    SIGNATURE("PK\3\4", COMPRESSED("zip")),
    SIGNATURE("\xff\xfe\0\0", WIDE_TEXT("UTF-32")),
    SIGNATURE("\0\0\xfe\xff", WIDE_TEXT("UTF-32")),
    SIGNATURE("\xff\xfe", WIDE_TEXT("UTF-16")),
    SIGNATURE("\xfe\xff", WIDE_TEXT("UTF-16")),
    SIGNATURE("PERFILE2", RECORDING),
    SIGNATURE("2ELIFREP", RECORDING),
    SIGNATURE("adcg\1\0\0\0", GCOV_VERSION("1")),
    SIGNATURE("adcg\2\0\0\0", GCOV_VERSION("2")),
    SIGNATURE("adcg\3\0\0\0", GCOV_VERSION("3")),
    SIGNATURE("\177ELF", "this is an ELF binary, not a sample profile"),
    SIGNATURE("\377lprofi\201", INSTRUMENTATION),
    SIGNATURE("\201rforpl\377", INSTRUMENTATION),
    SIGNATURE("\201Rforpl\377", INSTRUMENTATION),
    SIGNATURE("\377lprofr\201", INSTRUMENTATION),
    SIGNATURE("\377lprofR\201", INSTRUMENTATION),
    SIGNATURE("\x82\xe4\xd0\xb1\xf4\xc9\x94\xa8\x53",
              "this is the compact binary format, which LLVM 17 dropped; convert it with llvm-profdata 16"),
};

enum { SNIFF_BYTES = 4096, UTF16_SNIFF_BYTES = 8 };

// ASCII in UTF-16 with no byte order mark: every other byte is 0.
static bool is_bare_utf16(const Input *input) {
  if (input->size < UTF16_SNIFF_BYTES)
    return false;
  for (size_t i = 1; i < UTF16_SNIFF_BYTES; i++)
    if (!input->bytes[i] == !input->bytes[i - 1])
      return false;
  return true;
}

// Its first line that is no comment gives the kind, or is a bare name above `# Func Hash:`.
static bool is_instrumentation_text(const Input *input) {
  static const char *const KINDS[] = {":ir", ":fe", ":csir", ":entry_first"};
  static const char HASH_COMMENT[] = "# Func Hash:";
  const char *line = (const char *)input->bytes;
  const char *end = line + count_min(input->size, SNIFF_BYTES);
  const char *newline = memchr(line, '\n', (size_t)(end - line));
  while (newline && (*line == '#' || newline == line)) {
    line = newline + 1;
    newline = memchr(line, '\n', (size_t)(end - line));
  }
  if (!newline)
    return false;
  size_t length = (size_t)(newline - line) - (newline[-1] == '\r');
  for (size_t i = 0; i < sizeof KINDS / sizeof *KINDS; i++)
    if (length == strlen(KINDS[i]) && strncasecmp(line, KINDS[i], length) == 0)
      return true;
  return (size_t)(end - newline) > strlen(HASH_COMMENT) && memcmp(newline + 1, HASH_COMMENT, strlen(HASH_COMMENT)) == 0;
}

const char *format_diagnose(const Input *input) {
  if (!input->size)
    return "the file is empty";
  for (size_t i = 0; i < sizeof SIGNATURES / sizeof *SIGNATURES; i++)
    if (input->size >= SIGNATURES[i].size && memcmp(input->bytes, SIGNATURES[i].bytes, SIGNATURES[i].size) == 0)
      return SIGNATURES[i].advice;
  if (is_bare_utf16(input))
    return WIDE_TEXT("UTF-16");
  return is_instrumentation_text(input) ? INSTRUMENTATION : NULL;
}
