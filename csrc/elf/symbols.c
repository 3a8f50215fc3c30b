#include "elf/symbols.h"

#include "base/span.h"

#define FS_DISCRIMINATORS_MARK "__llvm_fs_discriminator__"
#define FULL_LTO_OBJECT "ld-temp.o"

static bool is_in_code(const ElfFile *file, const GElf_Sym *symbol) {
  GElf_Shdr header;
  return symbol->st_shndx < SHN_LORESERVE && gelf_getshdr(elf_getscn(file->elf, symbol->st_shndx), &header) &&
         header.sh_flags & SHF_EXECINSTR;
}

static int compare_symbols(const void *left, const void *right) {
  const Symbol *a = left, *b = right;
  return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(a->order, b->order);
}

typedef struct {
  uint32_t nameless, startup;
} ObjectsSeen;

// Looks for the signs of LTO in the names of the object files, which the table lists in the linker's order.
static void note_object(Symbols *symbols, ObjectsSeen *seen, const char *name) {
  // GNU ld gives no name to a file that LTO made, nor to one entry of its own.
  symbols->has_lto_object |= *name ? !strcmp(name, FULL_LTO_OBJECT) : ++seen->nameless > 1;
  // These are crtbegin.o and crtend.o, of gcc or of compiler-rt, between which the driver puts the user's objects.
  bool is_startup = !strcmp(name, "crtstuff.c") || !strcmp(name, "crtbegin.c") || !strcmp(name, "crtend.c");
  seen->startup += is_startup;
  symbols->has_object_after_crtend |= seen->startup == 2 && strncmp(name, "crt", strlen("crt")) != 0;
}

static bool read_table(Symbols *symbols, const ElfFile *file, Elf_Scn *section, Error *error) {
  if (!elf_file_load_table(file, section, error))
    return false;
  GElf_Shdr header;
  Elf_Data *table = gelf_getshdr(section, &header) ? elf_getdata(section, NULL) : NULL;
  if (!table)
    return fail(error, "%s: cannot read the symbol table: %s", file->path, elf_errmsg(-1));
  GElf_Sym entry;
  uint32_t files = 0;
  ObjectsSeen objects = {0};
  for (int i = 0; gelf_getsym(table, i, &entry); i++) {
    files += GELF_ST_TYPE(entry.st_info) == STT_FILE;
    Symbol symbol = {
        .address = entry.st_value,
        .size = entry.st_size,
        .name = elf_strptr(file->elf, header.sh_link, entry.st_name),
        .order = (uint32_t)i,
        .file = files,
        .is_function = GELF_ST_TYPE(entry.st_info) == STT_FUNC,
        .is_defined = entry.st_shndx != SHN_UNDEF,
        .is_weak = GELF_ST_BIND(entry.st_info) == STB_WEAK,
        .is_static = GELF_ST_BIND(entry.st_info) == STB_LOCAL && GELF_ST_VISIBILITY(entry.st_other) == STV_DEFAULT,
    };
    if (!symbol.name)
      continue;
    symbols->marks_fs_discriminators |= symbol.is_defined && strcmp(symbol.name, FS_DISCRIMINATORS_MARK) == 0;
    symbols->has_promoted_name |= !symbols->has_promoted_name && strstr(symbol.name, ".llvm.");
    if (GELF_ST_TYPE(entry.st_info) == STT_FILE)
      note_object(symbols, &objects, symbol.name);
    if ((symbol.is_function ? *symbol.name : is_in_code(file, &entry)) && !vec_push(&symbols->list, symbol))
      return fail_memory(error);
  }
  vec_sort(&symbols->list, compare_symbols);
  return true;
}

bool symbols_read(Symbols *symbols, const ElfFile *program, const ElfFile *debug, Error *error) {
  const ElfFile *file = elf_file_section(program, ".symtab", NULL) ? program : debug;
  Elf_Scn *section = elf_file_section(file, ".symtab", NULL);
  if (section)
    return read_table(symbols, file, section, error);
  symbols->is_stripped = true;
  section = elf_file_section(program, ".dynsym", NULL);
  return !section || read_table(symbols, program, section, error);
}

bool symbol_may_be_outlined(const Symbol *symbol) {
  const char *dot = strrchr(symbol->name, '.');
  return dot && dot[1] != '0' && is_digit(dot[1]) && span_ends_with((Span){symbol->name, dot}, ".cold");
}

const Symbol *symbols_function_at(const Symbols *symbols, uint64_t address) {
  for (size_t left = vec_count_up_to(&symbols->list, address, address); left; left--) {
    const Symbol *symbol = &symbols->list.items[left - 1];
    if (symbol_is_sized_function(symbol))
      return address - symbol->address < symbol->size ? symbol : NULL;
  }
  return NULL;
}

static bool is_copy_suffix(const char *word, size_t length) {
  static const char *const WORDS[] = {"part", "__part",    "cold",     "warm",       "eh",
                                      "isra", "constprop", "lto_priv", "specialized"};
  for (size_t i = 0; i < sizeof WORDS / sizeof *WORDS; i++)
    if (strlen(WORDS[i]) == length && memcmp(WORDS[i], word, length) == 0)
      return true;
  return false;
}

// clang names a version of a multiversioned function by its processor features, as in `f.sse4.2.0` and `f._Msve`.
static bool is_version_suffix(Span suffix) {
  static const char *const STARTS[] = {"default", "arch_", "_M",  "sse",    "ssse",    "avx",  "fma", "bmi",
                                       "popcnt",  "aes",   "mmx", "pclmul", "vpclmul", "gfni", "xop", "cmov"};
  for (size_t i = 0; i < sizeof STARTS / sizeof *STARTS; i++)
    if (span_starts_with(suffix, STARTS[i]))
      return true;
  return false;
}

// Suffixes are a known word, perhaps with a number, and may follow one another.
size_t plain_name_length(const char *text, size_t length) {
  const char *first_dot = memchr(text, '.', length);
  if (!first_dot)
    return length;
  if (first_dot != text && is_version_suffix((Span){first_dot + 1, text + length}))
    return (size_t)(first_dot - text);
  // What follows this is a hash, or a source file's name.
  const char *promoted = memmem(text, length, ".llvm.", strlen(".llvm."));
  if (promoted && promoted != text)
    length = (size_t)(promoted - text);
  for (;;) {
    size_t end = length;
    while (end && text[end - 1] >= '0' && text[end - 1] <= '9')
      end--;
    end = end && end < length && text[end - 1] == '.' ? end - 1 : length;
    const char *dot = memrchr(text, '.', end);
    if (!dot || dot == text || !is_copy_suffix(dot + 1, (size_t)(text + end - dot - 1)))
      return length;
    length = (size_t)(dot - text);
  }
}
