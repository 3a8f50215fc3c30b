// Listing a folder, and finding and comparing files, which Lua cannot do.
#include "binding/binding.h"

#include <errno.h>
#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>

static int compare_entries(const FTSENT **a, const FTSENT **b) { return strcmp((*a)->fts_name, (*b)->fts_name); }

typedef enum { WALK_DONE, WALK_NO_FOLDER, WALK_FAILED } WalkEnd;

static WalkEnd collect_files(FTS *walk, Notes *paths, Error *error) {
  for (bool is_root = true;; is_root = false) {
    errno = 0; // fts tells the end from a failure only by errno.
    const FTSENT *entry = fts_read(walk);
    if (!entry && errno != ENOMEM)
      return is_root ? WALK_NO_FOLDER : WALK_DONE;
    if (entry && is_root && entry->fts_info != FTS_D)
      return WALK_NO_FOLDER;
    if (entry && (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR)) {
      error_set_system(error, entry->fts_errno, entry->fts_path, "cannot read");
      return WALK_FAILED;
    }
    // A broken link is listed too, so that reading it says what is missing.
    bool is_file = entry && (entry->fts_info == FTS_F || entry->fts_info == FTS_SLNONE || entry->fts_info == FTS_NS);
    if (!entry || (is_file && !notes_add(paths, "%s", entry->fts_path))) {
      error_set_memory(error);
      return WALK_FAILED;
    }
  }
}

// core.files_below(path) -> the regular files at any depth, by name | false if it is no folder | nil, message
static int l_files_below(lua_State *L) {
  char *roots[] = {(char *)luaL_checkstring(L, 1), NULL};
  FTS *walk = fts_open(roots, FTS_LOGICAL | FTS_NOCHDIR, compare_entries);
  check_memory(L, walk || errno != ENOMEM);
  Notes paths = {0};
  Error error;
  WalkEnd end = walk ? collect_files(walk, &paths, &error) : WALK_NO_FOLDER;
  if (walk)
    fts_close(walk);
  push_notes(L, &paths);
  if (end == WALK_NO_FOLDER)
    lua_pushboolean(L, false);
  return end == WALK_FAILED ? push_failure(L, &error) : 1;
}

// Fills `out` for a regular file, or for the folder of one that is yet to be made. Returns the name left to look up
// there, or NULL.
static const char *locate(lua_State *L, const char *path, struct stat *out) {
  if (!stat(path, out))
    return S_ISREG(out->st_mode) ? "" : NULL;
  const char *slash = strrchr(path, '/');
  const char *folder = slash ? lua_pushlstring(L, path, (size_t)(slash - path) + 1) : ".";
  return stat(folder, out) ? NULL : slash ? slash + 1 : path;
}

// core.same_file(a, b) -> whether both name one regular file, or would once it is written
static int l_same_file(lua_State *L) {
  struct stat a, b;
  const char *first = luaL_checkstring(L, 1), *second = luaL_checkstring(L, 2);
  first = locate(L, first, &a);
  second = locate(L, second, &b);
  lua_pushboolean(L, first && second && !strcmp(first, second) && a.st_dev == b.st_dev && a.st_ino == b.st_ino);
  return 1;
}

// core.exists(path) -> boolean. Opening the file to find out would disturb a pipe.
static int l_exists(lua_State *L) {
  lua_pushboolean(L, access(check_text(L, 1), F_OK) == 0);
  return 1;
}

void bind_folder(lua_State *L) {
  static const luaL_Reg FUNCTIONS[] = {
      {"files_below", l_files_below},
      {"same_file", l_same_file},
      {"exists", l_exists},
      {NULL, NULL},
  };
  luaL_setfuncs(L, FUNCTIONS, 0);
}
