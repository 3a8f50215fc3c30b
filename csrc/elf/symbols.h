// The symbols of a binary's code, by address.
#ifndef PREINLINE_ELF_SYMBOLS_H
#define PREINLINE_ELF_SYMBOLS_H

#include "elf/elf_file.h"
#include "symbol/suffix.h"

typedef struct {
  uint64_t address, size;
  const char *name; // Lasts until the file is closed.
  uint32_t order;   // Its place in the file's table.
  uint32_t file;    // Equal for the local symbols of one object file.
  bool is_function, is_defined, is_weak;
  bool is_static; // Local and not hidden: linkers make hidden symbols local too.
} ElfSymbol;

// A zeroed table is empty.
typedef struct {
  VEC(ElfSymbol) list; // Functions, and any label in code. By address, then by order.
  bool is_stripped;    // Only the exported names are left.
  bool marks_fs_discriminators;
  bool has_lto_object;          // lld and gold show this only of full LTO.
  bool has_promoted_name;       // ThinLTO has made a static function or variable global, under a `.llvm.` name.
  bool has_object_after_crtend; // That is where lld puts what LTO compiled.
} SymbolTable;

// Reads the fullest table of the two files. `debug` may be closed.
bool symbols_read(SymbolTable *symbols, const ElfFile *program, const ElfFile *debug, Error *error);

static inline bool symbol_is_sized_function(const ElfSymbol *symbol) {
  return symbol->is_function && symbol->is_defined && symbol->size;
}

// NULL if no function's symbol covers the address.
const ElfSymbol *symbols_function_at(const SymbolTable *symbols, uint64_t address);

#endif
