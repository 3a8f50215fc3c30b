// Parses the frames and branches of `perf script` with AVX2, since converting hexadecimal digits is most of the work of
// reading text with branch stacks. One 32-byte vector holds two numbers of up to 16 digits: a branch's source and its
// target. Each byte is turned into its value, checked by looking the digit up again with a shuffle, and packed with its
// neighbour by a multiply-add. The processor is tested at run time, so the build needs no flag.
#include "perf/script/simd.h"

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,bmi,bmi2")))

// A bare frame is a tab, 16 columns and a line feed. The flags that end a branch must fit in one vector.
enum { FRAME_LINE_BYTES = 18, MAX_FLAGS_BYTES = 32 };

static bool has_avx2(void) { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"); }

AVX2 static inline __m256i load(const char *at) { return _mm256_loadu_si256((const __m256i *)at); }
AVX2 static inline __m256i every(int byte) { return _mm256_set1_epi8((char)byte); }
AVX2 static inline uint32_t bits_of(__m256i flags) { return (uint32_t)_mm256_movemask_epi8(flags); }

AVX2 static inline __m256i load_two(const char *first, const char *second) {
  return _mm256_loadu2_m128i((const __m128i *)second, (const __m128i *)first);
}

// The vectors that the conversion needs. They are made once for each line, since GCC would rebuild a constant at each
// use.
typedef struct {
  __m256i nine, last_decimal, low_bits, digits, weights, order, first_visible;
} HexConstants;

// Hides a value from the optimiser, so that it stays in a register.
AVX2 static inline __m256i opaque(__m256i value) {
  __asm__("" : "+x"(value));
  return value;
}

// The weights, 16 and 1, combine two digits into a byte. `order` gathers those bytes, the least significant first.
AVX2 static inline HexConstants constants(void) {
  static const char DIGITS[] = "0123456789abcdef0123456789abcdef";
  return (HexConstants){opaque(every(9)),
                        opaque(every('9')),
                        opaque(every(0x0f)),
                        opaque(load(DIGITS)),
                        opaque(_mm256_set1_epi16(0x0110)),
                        opaque(_mm256_set1_epi64x(0x00020406080a0c0e)),
                        opaque(every('!'))};
}

// Returns what each byte would be worth as a hexadecimal digit. A space is worth 0.
AVX2 static inline __m256i values_of(const HexConstants *k, __m256i bytes) {
  __m256i letters = _mm256_and_si256(_mm256_cmpgt_epi8(bytes, k->last_decimal), k->nine);
  return _mm256_and_si256(_mm256_add_epi8(bytes, letters), k->low_bits);
}

// Returns a bit for each byte that is a lower-case hexadecimal digit.
AVX2 static inline uint32_t digits_in(const HexConstants *k, __m256i bytes) {
  return bits_of(_mm256_cmpeq_epi8(_mm256_shuffle_epi8(k->digits, values_of(k, bytes)), bytes));
}

// Reads each half of the vector as 16 digits. The two numbers come out in the 64-bit words 0 and 2.
AVX2 static inline __m256i numbers_in(const HexConstants *k, __m256i bytes) {
  return _mm256_shuffle_epi8(_mm256_maddubs_epi16(values_of(k, bytes), k->weights), k->order);
}

// Says whether the first 16 bytes are spaces followed by digits.
AVX2 static inline bool is_padded_number(const HexConstants *k, __m256i space, __m256i bytes) {
  uint32_t digits = (uint16_t)digits_in(k, bytes), spaces = (uint16_t)bits_of(_mm256_cmpeq_epi8(bytes, space));
  return spaces == _blsi_u32(digits) - 1 && (digits | spaces) == UINT16_MAX;
}

AVX2 static bool read_padded_number(const char *columns, uint64_t *out) {
  const HexConstants made = constants(), *k = &made;
  __m256i bytes = load_two(columns, columns);
  *out = (uint64_t)_mm256_extract_epi64(numbers_in(k, bytes), 0);
  return is_padded_number(k, every(' '), bytes);
}

AVX2 static const char *take_frames(const char *line, uint64_t *stack, size_t *depth) {
  const HexConstants made = constants(), *k = &made;
  const __m256i space = opaque(every(' '));
  size_t count = *depth;
  for (; line[0] == '\t' && line[FRAME_LINE_BYTES - 1] == '\n' && count < MAX_STACK_DEPTH; line += FRAME_LINE_BYTES) {
    __m256i bytes = load(line + 1);
    if (!is_padded_number(k, space, bytes))
      break;
    stack[count++] = (uint64_t)_mm256_extract_epi64(numbers_in(k, bytes), 0);
  }
  *depth = count;
  return line;
}

// The lengths of a branch's two addresses. The next branch mostly has the same, and assuming so lets the processor
// start on it before this one's bytes have been examined.
typedef struct {
  size_t source_digits, target_digits;
  uint32_t digits;     // A bit for each byte that must be a digit, as digits_in returns them.
  __m256i unused_bits; // How far to shift each number right, to drop the bytes that follow its digits.
} BranchWidths;

// Measures `0xSOURCE/0xTARGET`, and fails unless each address has 1 to 16 digits. The 2 skips `0x`, and the 5 also
// `/0x`.
AVX2 static inline bool find_widths(const HexConstants *k, const char *branch, BranchWidths *out) {
  size_t source = _tzcnt_u32(~digits_in(k, load(branch + 2))),
         target = _tzcnt_u32(~digits_in(k, load(branch + source + 5)));
  if (source - 1 >= 16 || target - 1 >= 16)
    return false;
  *out = (BranchWidths){source, target, _bzhi_u32(UINT16_MAX, source) | _bzhi_u32(UINT16_MAX, target) << 16,
                        _mm256_setr_epi64x(64 - 4 * (long long)source, 0, 64 - 4 * (long long)target, 0)};
  return true;
}

// Reads `0xSOURCE/0xTARGET/` and returns its end, or NULL if the addresses have other lengths.
AVX2 static inline const char *take_addresses(const HexConstants *k, const char *at, const BranchWidths *widths,
                                              BranchEntry *out) {
  const char *middle = at + 2 + widths->source_digits, *end = middle + 3 + widths->target_digits;
  __m256i bytes = load_two(at + 2, middle + 3);
  uint32_t between;
  memcpy(&between, middle, sizeof between);
  // The shift drops the fourth byte of `between`, so that the other three are compared with `/0x` at once.
  if (~digits_in(k, bytes) & widths->digits || between << 8 != ('/' << 8 | '0' << 16 | 'x' << 24) || *end != '/')
    return NULL;
  __m256i numbers = _mm256_srlv_epi64(numbers_in(k, bytes), widths->unused_bits);
  // The permutation puts words 0 and 2 side by side, as the entry's source and target.
  _mm_storeu_si128((__m128i *)out, _mm256_castsi256_si128(_mm256_permute4x64_epi64(numbers, 2 << 2)));
  return end;
}

static inline bool starts_with(const char *at, const char *prefix) { return memcmp(at, prefix, strlen(prefix)) == 0; }

// The line may start with the sampled address, which is skipped.
AVX2 static const char *take_branches(const char *at, BranchEntry *out, size_t *count) {
  const HexConstants made = constants(), *k = &made;
  while (*at == ' ')
    at++;
  if (at[1] != 'x')
    for (at += _tzcnt_u32(~digits_in(k, load(at)) | 1 << 16); *at == ' ';)
      at++;
  BranchWidths widths;
  if (at[-1] != ' ' || !starts_with(at, "0x") || !find_widths(k, at, &widths))
    return NULL;
  size_t flags_length = 0;
  uint32_t flags_end = 0; // A bit for the byte after the flags. Their length too is assumed to repeat.
  for (BranchEntry *next = out; next < out + MAX_BRANCHES;) {
    const char *flags = take_addresses(k, at, &widths, next);
    if (!flags && (!find_widths(k, at, &widths) || !(flags = take_addresses(k, at, &widths, next))))
      return NULL;
    next++;
    uint32_t ends = bits_of(_mm256_cmpgt_epi8(k->first_visible, load(flags)));
    if (__builtin_expect(_blsi_u32(ends) != flags_end || !ends, 0)) {
      flags_end = _blsi_u32(ends);
      flags_length = _tzcnt_u32(ends);
      if (flags_length == MAX_FLAGS_BYTES)
        return NULL;
    }
    at = flags + flags_length;
    if (starts_with(at, "  0x")) {
      at += 2;
    } else if (starts_with(at, " 0x")) {
      at++;
    } else {
      while (*at == ' ' || *at == '\r')
        at++;
      *count = (size_t)(next - out);
      return *at == '\n' ? at + 1 : NULL;
    }
  }
  return NULL;
}

const char *script_simd_frames(const char *line, uint64_t stack[MAX_STACK_DEPTH], size_t *depth) {
  return has_avx2() ? take_frames(line, stack, depth) : line;
}

const char *script_simd_branches(const char *line, BranchEntry out[MAX_BRANCHES], size_t *count) {
  return has_avx2() ? take_branches(line, out, count) : NULL;
}

bool script_simd_address(const char columns[ADDRESS_COLUMNS], uint64_t *out) {
  return has_avx2() && read_padded_number(columns, out);
}

#else

bool script_simd_address(const char columns[ADDRESS_COLUMNS], uint64_t *out) {
  (void)columns, (void)out;
  return false;
}

const char *script_simd_frames(const char *line, uint64_t stack[MAX_STACK_DEPTH], size_t *depth) {
  (void)stack, (void)depth;
  return line;
}

const char *script_simd_branches(const char *line, BranchEntry out[MAX_BRANCHES], size_t *count) {
  (void)line, (void)out, (void)count;
  return NULL;
}

#endif
