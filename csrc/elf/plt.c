// Maps a stub of the procedure linkage table (PLT) to the function that it calls, so that `verify` can tell which
// function a call through the PLT reaches. The stub is not disassembled. Stubs have 16 bytes each and are in the order
// of the relocations in .rela.plt, so a stub's index picks its relocation, which names the symbol. A file that is
// linked for Intel's indirect branch tracking (IBT) has a second table, .plt.sec. Calls go to that table, so it is used
// in place of .plt.
#include "elf/plt.h"

#include <limits.h>

// Before the stubs comes a header that calls the dynamic linker: 16 bytes on x86-64, 32 on AArch64, and none in
// .plt.sec. A section with more bytes to spare than that is arranged in some way that we do not know.
enum { STUB_BYTES = 16, MAX_HEADER_BYTES = 32 };

// Whether all relocations have the same type. Most are JUMP_SLOT relocations, but GNU ld puts others, such as the
// IRELATIVE ones of ifuncs, at the end of .rela.plt, where their order need not be that of the stubs. Since they come
// last, comparing the first and the last relocation is enough.
static bool has_one_type(const Plt *plt) {
  GElf_Rela first, last;
  return gelf_getrela(plt->relocations, 0, &first) && gelf_getrela(plt->relocations, (int)plt->count - 1, &last) &&
         GELF_R_TYPE(first.r_info) == GELF_R_TYPE(last.r_info);
}

Plt plt_find(const ElfFile *file) {
  Elf_Scn *second_table = elf_file_section(file, ".plt.sec", NULL);
  Elf_Scn *relocation_section = elf_file_section(file, ".rela.plt", NULL);
  GElf_Shdr code, relocations, symbols;
  if (!gelf_getshdr(second_table ? second_table : elf_file_section(file, ".plt", NULL), &code) ||
      !gelf_getshdr(relocation_section, &relocations) || !relocations.sh_entsize ||
      !gelf_getshdr(elf_getscn(file->elf, relocations.sh_link), &symbols))
    return (Plt){0};
  uint64_t count = relocations.sh_size / relocations.sh_entsize;
  if (count > INT_MAX || count * STUB_BYTES > code.sh_size || code.sh_size - count * STUB_BYTES > MAX_HEADER_BYTES)
    return (Plt){0};
  // The size of the header varies, so the first stub is found by counting back from the section's end.
  Plt plt = {.elf = file->elf,
             .relocations = elf_getdata(relocation_section, NULL),
             .symbols = elf_getdata(elf_getscn(file->elf, relocations.sh_link), NULL),
             .names = symbols.sh_link,
             .start = code.sh_addr + code.sh_size - count * STUB_BYTES,
             .count = count};
  return has_one_type(&plt) ? plt : (Plt){0};
}

const char *plt_name_at(const Plt *plt, uint64_t address) {
  uint64_t offset = address - plt->start;
  GElf_Rela relocation;
  GElf_Sym symbol;
  if (offset % STUB_BYTES || offset / STUB_BYTES >= plt->count ||
      !gelf_getrela(plt->relocations, (int)(offset / STUB_BYTES), &relocation) ||
      !gelf_getsym(plt->symbols, (int)GELF_R_SYM(relocation.r_info), &symbol))
    return NULL;
  return elf_strptr(plt->elf, plt->names, symbol.st_name);
}
