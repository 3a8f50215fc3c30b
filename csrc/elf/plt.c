// Maps a stub of the procedure linkage table (PLT) to the function that it calls, for `verify`, without disassembling
// it. Stubs have 16 bytes each and are in the order of the relocations in .rela.plt, so a stub's index picks its
// relocation, which names the symbol. A file with .plt.sec, as for Intel's IBT, has the stubs that calls go to in that
// section.
#include "elf/plt.h"

#include <limits.h>

enum { STUB_BYTES = 16, MAX_HEADER_BYTES = 32 };

// Whether all relocations have one type. GNU ld moves those of other types to the end, out of step with their stubs.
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
