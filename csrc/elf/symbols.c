// Reads a binary's ELF symbol table into a list of code symbols sorted by address, and looks functions up in it by
// binary search. The list divides the code into functions for disassembly. The same pass notes the signs of LTO, from
// which binary/link_kind.c tells how the binary was linked.
#include "elf/symbols.h"

#include "base/span.h"

// clang defines this symbol in a build with flow-sensitive discriminators.
#define FS_DISCRIMINATORS_SYMBOL "__llvm_fs_discriminator__"
// LLVM gives this file name to the merged module of full LTO.
#define FULL_LTO_OBJECT "ld-temp.o"

static bool is_in_code(const ElfFile *file, const GElf_Sym *symbol) {
  GElf_Shdr header;
  return symbol->st_shndx < SHN_LORESERVE && gelf_getshdr(elf_getscn(file->elf, symbol->st_shndx), &header) &&
         header.sh_flags & SHF_EXECINSTR;
}

static int compare_symbols(const void *left, const void *right) {
  const ElfSymbol *a = left, *b = right;
  return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(a->order, b->order);
}

// Counts of the STT_FILE symbols so far: those with no name, and those of the C runtime's startup files.
typedef struct {
  uint32_t nameless, startup;
} ObjectsSeen;

// Looks for the signs of LTO in the names of the object files, which the table lists in the linker's order.
static void note_object(SymbolTable *symbols, ObjectsSeen *seen, const char *name) {
  // GNU ld leaves the name empty for an object that LTO made. Even without LTO it writes one STT_FILE symbol with an
  // empty name, so only a second such symbol is a sign of LTO.
  symbols->has_lto_object |= *name ? !strcmp(name, FULL_LTO_OBJECT) : ++seen->nameless > 1;
  // The compiler driver puts the user's objects between crtbegin.o and crtend.o, which gcc (both from crtstuff.c) or
  // compiler-rt supplies. So after two startup files, any object but the C runtime's own was not on the command line.
  // That is a sign of LTO, since lld appends the objects that LTO compiled to its inputs.
  bool is_startup = !strcmp(name, "crtstuff.c") || !strcmp(name, "crtbegin.c") || !strcmp(name, "crtend.c");
  seen->startup += is_startup;
  symbols->has_object_after_crtend |= seen->startup == 2 && strncmp(name, "crt", strlen("crt")) != 0;
}

static bool read_table(SymbolTable *symbols, const ElfFile *file, Elf_Scn *section, Error *error) {
  if (!elf_file_load_table(file, section, error))
    return false;
  GElf_Shdr header;
  Elf_Data *table = gelf_getshdr(section, &header) ? elf_getdata(section, NULL) : NULL;
  if (!table)
    return fail(error, "%s: cannot read the symbol table: %s", file->path, elf_errmsg(-1));
  GElf_Sym entry;
  // An STT_FILE symbol precedes the local symbols of each object file, so the count so far identifies their object.
  uint32_t file_symbols = 0;
  ObjectsSeen objects = {0};
  for (int i = 0; gelf_getsym(table, i, &entry); i++) {
    file_symbols += GELF_ST_TYPE(entry.st_info) == STT_FILE;
    ElfSymbol symbol = {
        .address = entry.st_value,
        .size = entry.st_size,
        .name = elf_strptr(file->elf, header.sh_link, entry.st_name),
        .order = (uint32_t)i,
        .file = file_symbols,
        .is_function = GELF_ST_TYPE(entry.st_info) == STT_FUNC,
        .is_defined = entry.st_shndx != SHN_UNDEF,
        .is_weak = GELF_ST_BIND(entry.st_info) == STB_WEAK,
        // Linkers also make hidden global symbols local, but those keep their visibility, and were not `static`.
        .is_static = GELF_ST_BIND(entry.st_info) == STB_LOCAL && GELF_ST_VISIBILITY(entry.st_other) == STV_DEFAULT,
    };
    if (!symbol.name)
      continue;
    symbols->has_fs_discriminators |= symbol.is_defined && strcmp(symbol.name, FS_DISCRIMINATORS_SYMBOL) == 0;
    // ThinLTO promotes a static symbol that another module needs: it makes it global, with a `.llvm.` suffix. The flag
    // is tested first only to save searching the remaining names once one is found.
    symbols->has_promoted_name |= !symbols->has_promoted_name && strstr(symbol.name, PROMOTED_SUFFIX);
    if (GELF_ST_TYPE(entry.st_info) == STT_FILE)
      note_object(symbols, &objects, symbol.name);
    // The list has every function with a name, and every other symbol that lies in an executable section.
    if ((symbol.is_function ? *symbol.name : is_in_code(file, &entry)) && !vec_push(&symbols->list, symbol))
      return fail_memory(error);
  }
  vec_sort(&symbols->list, compare_symbols);
  return true;
}

bool symbols_read(SymbolTable *symbols, const ElfFile *program, const ElfFile *debug, Error *error) {
  const ElfFile *file = elf_file_section(program, ".symtab", NULL) ? program : debug;
  Elf_Scn *section = elf_file_section(file, ".symtab", NULL);
  if (section)
    return read_table(symbols, file, section, error);
  symbols->is_stripped = true;
  section = elf_file_section(program, ".dynsym", NULL);
  return !section || read_table(symbols, program, section, error);
}

// The scan goes backwards from the address, past labels and other symbols that are not functions with a size.
const ElfSymbol *symbols_function_at(const SymbolTable *symbols, uint64_t address) {
  for (size_t left = vec_count_up_to(&symbols->list, address, address); left; left--) {
    const ElfSymbol *symbol = &symbols->list.items[left - 1];
    if (symbol_is_sized_function(symbol))
      return address - symbol->address < symbol->size ? symbol : NULL;
  }
  return NULL;
}
