// The symbols of a binary's code, sorted by address. They divide the code into functions for disassembly, and give
// names and sizes where the DWARF has none. The symbol table also shows how the binary was built, so the signs of LTO
// and of flow-sensitive discriminators are collected as it is read.
#ifndef PREINLINE_ELF_SYMBOLS_H
#define PREINLINE_ELF_SYMBOLS_H

#include "elf/elf_file.h"
#include "symbol/suffix.h"

// A function, or a label in an executable section.
typedef struct {
  uint64_t address, size;
  const char *name; // The name lasts until the file is closed.
  uint32_t order;   // The symbol's index in the file's table.
  uint32_t file;    // The number of STT_FILE symbols up to here, which is equal for the locals of one object file.
  bool is_function, is_defined, is_weak;
  bool is_static; // The symbol is local and not hidden. Linkers make hidden global symbols local too.
} ElfSymbol;

// A zeroed table is empty.
typedef struct {
  VEC(ElfSymbol) list;          // The symbols are sorted by address, and then by `order`.
  bool is_stripped;             // There is no .symtab, so only the exported names of .dynsym are known.
  bool has_fs_discriminators;   // A symbol from clang says that discriminators are flow-sensitive (FS-AutoFDO).
  bool has_lto_object;          // An object file came from LTO. lld and gold show this only for full LTO.
  bool has_promoted_name;       // ThinLTO has made a static function or variable global, under a `.llvm.` name.
  bool has_object_after_crtend; // An object file follows crtend.o, which is where lld puts what LTO compiled.
} SymbolTable;

// Reads the program's .symtab, or else that of its debug file, or else the program's .dynsym. `debug` may be closed.
bool symbols_read(SymbolTable *symbols, const ElfFile *program, const ElfFile *debug, Error *error);

static inline bool symbol_is_sized_function(const ElfSymbol *symbol) {
  return symbol->is_function && symbol->is_defined && symbol->size;
}

// Returns the function that covers an address, or NULL. Only the nearest function that has a size and starts at or
// before the address is considered.
const ElfSymbol *symbols_function_at(const SymbolTable *symbols, uint64_t address);

#endif
