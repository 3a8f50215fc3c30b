#include "binary/symbols.h"

#include "base/number.h"

static bool add_symbol(Functions *functions, const GElf_Sym *symbol, const char *name) {
  size_t length = strcspn(name, "@"); // A symbol version may follow.
  size_t plain = plain_name_length(name, length);
  FunctionId id = functions_add_name(functions, name, plain);
  if (!id)
    return false;

  Function *function = function_at(functions, id);
  if (symbol->st_shndx == SHN_UNDEF) {
    function->is_imported = true;
    return true;
  }
  const char *suffix = name + plain;
  function->has_symbol = true;
  if (strstr(suffix, ".cold") || strstr(suffix, "part.")) {
    function->fragment_bytes = count_sum(function->fragment_bytes, symbol->st_size);
    return true;
  }
  function->symbol_bytes = count_max(function->symbol_bytes, symbol->st_size);
  function->is_weak |= GELF_ST_BIND(symbol->st_info) == STB_WEAK;
  // Linkers make hidden symbols local, and ThinLTO makes static functions global under a `.llvm.` name.
  bool is_static = GELF_ST_BIND(symbol->st_info) == STB_LOCAL && GELF_ST_VISIBILITY(symbol->st_other) == STV_DEFAULT;
  function->is_local |= (is_static && plain == length) || strstr(suffix, ".llvm.");
  return true;
}

static bool read_table(const ElfFile *file, Elf_Scn *section, Functions *functions, Error *error) {
  GElf_Shdr header;
  Elf_Data *table = gelf_getshdr(section, &header) ? elf_getdata(section, NULL) : NULL;
  if (!table)
    return fail(error, "%s: cannot read the symbol table: %s", file->path, elf_errmsg(-1));
  GElf_Sym symbol;
  for (int i = 0; gelf_getsym(table, i, &symbol); i++) {
    if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC)
      continue;
    const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
    if (name && *name && !add_symbol(functions, &symbol, name))
      return fail_memory(error);
  }
  return true;
}

bool symbols_read(const ElfFile *program, const ElfFile *debug, Functions *functions, Error *error) {
  const struct {
    const ElfFile *file;
    const char *name;
  } tables[] = {{program, ".symtab"}, {debug, ".symtab"}, {program, ".dynsym"}};
  for (size_t i = 0; i < sizeof tables / sizeof *tables; i++) {
    Elf_Scn *section = elf_file_section(tables[i].file, tables[i].name, NULL);
    if (section)
      return read_table(tables[i].file, section, functions, error);
  }
  return true;
}
