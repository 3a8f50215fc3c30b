// Reads the symbol table of a relocatable ELF object with libelf, and sorts its functions into defined and undefined
// ones, from which the `imports` command learns what each module of a build defines and refers to. The object comes as
// bytes in memory, so messages name no file, and the caller adds the file's name.
#include "elf/object_symbols.h"

#include <errno.h>
#include <limits.h>

#include "elf/elf_file.h"

static bool fail_damaged(Error *error) {
  return elf_ran_out_of_memory() ? fail_memory(error) : fail(error, "damaged ELF file: %s", elf_errmsg(-1));
}

// Returns the list that a symbol belongs in, or NULL for data, sections and files. An undefined symbol usually has no
// type, and is listed although it may be data.
static Text *list_for(const GElf_Sym *symbol, ObjectSymbols *out) {
  int type = GELF_ST_TYPE(symbol->st_info);
  bool is_code = type == STT_FUNC || type == STT_GNU_IFUNC;
  if (symbol->st_shndx == SHN_UNDEF)
    return is_code || type == STT_NOTYPE ? &out->declared : NULL;
  return is_code ? &out->defined : NULL;
}

static bool read_table(Elf *elf, Elf_Scn *section, size_t strings, ObjectSymbols *out, Error *error) {
  Elf_Data *data = elf_getdata(section, NULL);
  if (!data)
    return fail_damaged(error);
  GElf_Sym symbol;
  // Entry 0 of a symbol table is reserved.
  for (int i = 1; i < INT_MAX && gelf_getsym(data, i, &symbol); i++) {
    Text *list = list_for(&symbol, out);
    if (!list)
      continue;
    const char *name = elf_strptr(elf, strings, symbol.st_name);
    if (!name)
      return fail_damaged(error);
    if (*name && !vec_append(list, name, strlen(name) + 1))
      return fail_memory(error);
  }
  return true;
}

static bool read_sections(Elf *elf, ObjectSymbols *out, Error *error) {
  if (elf_kind(elf) != ELF_K_ELF)
    return fail(error, "damaged ELF file: its header is not valid");
  for (Elf_Scn *section = elf_nextscn(elf, NULL); section; section = elf_nextscn(elf, section)) {
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header))
      return fail_damaged(error);
    if (header.sh_type == SHT_SYMTAB)
      return read_table(elf, section, header.sh_link, out, error);
  }
  return fail(error, "the ELF file has no symbol table: it is stripped or cut short");
}

bool object_symbols_read(const char *image, size_t size, ObjectSymbols *out, Error *error) {
  // libelf may write to the image that it is given.
  char *copy = new_array(char, size);
  if (!copy)
    return fail_memory(error);
  memcpy(copy, image, size);
  elf_version(EV_CURRENT);
  errno = 0;
  Elf *elf = elf_memory(copy, size);
  bool ok = elf ? read_sections(elf, out, error) : fail_damaged(error);
  elf_end(elf);
  free(copy);
  return ok;
}

void object_symbols_free(ObjectSymbols *symbols) {
  vec_free(&symbols->defined);
  vec_free(&symbols->declared);
}
