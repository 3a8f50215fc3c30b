// Gives Lua the POSIX services that its standard library lacks: a monotonic clock, a progress meter on standard error,
// listing, comparing and copying files, SHA-256, and the set-up of signals, streams and malloc. The command line and
// the experiments use them. Nothing here knows about profiles.
#include "binding/system/system.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <inttypes.h>
#include <limits.h>
#include <malloc.h>
#include <sha2.h>
#include <signal.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/number.h"

double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

// core.clock() -> seconds
static int l_clock(lua_State *L) {
  lua_pushnumber(L, seconds_now());
  return 1;
}

// The registry key of the one progress meter that a Lua state has.
#define METER_KEY "preinline.Meter"

// The meter stays hidden for half a second after the first call of core.progress, so that a quick command prints
// nothing.
static const double QUIET_SECONDS = 0.5, SECONDS_BETWEEN_UPDATES = 0.1;

typedef struct {
  Progress progress; // The core's callback gets a pointer to this field, so it must come first.
  char label[64];    // Empty while nothing is to be shown.
  double next_update;
  bool is_on_screen;
} ProgressMeter;

// Redraws the meter's line: a percentage, or the megabytes read if the total is not known.
static void draw_meter(Progress *progress, uint64_t done, uint64_t all) {
  ProgressMeter *meter = (ProgressMeter *)progress;
  double now = seconds_now();
  if (now < meter->next_update)
    return;
  meter->next_update = now + SECONDS_BETWEEN_UPDATES;
  meter->is_on_screen = true;
  if (all)
    (void)fprintf(stderr, "\r%s: %d%%\033[K", meter->label, (int)((double)count_min(done, all) / (double)all * 100));
  else
    (void)fprintf(stderr, "\r%s: %" PRIu64 " MB\033[K", meter->label, done / 1000000);
}

static ProgressMeter *find_meter(lua_State *L) {
  lua_getfield(L, LUA_REGISTRYINDEX, METER_KEY);
  ProgressMeter *meter = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return meter;
}

Progress *current_progress(lua_State *L) {
  ProgressMeter *meter = find_meter(L);
  return meter->label[0] ? &meter->progress : NULL;
}

// core.progress(label?)
// Erases the meter's line, and sets the label for the work that follows. With no label the meter stays off.
static int l_progress(lua_State *L) {
  const char *label = luaL_optstring(L, 1, "");
  ProgressMeter *meter = find_meter(L);
  if (meter->is_on_screen)
    (void)fputs("\r\033[K", stderr);
  meter->is_on_screen = false;
  if (!meter->next_update)
    meter->next_update = seconds_now() + QUIET_SECONDS;
  (void)snprintf(meter->label, sizeof meter->label, "%s", isatty(STDERR_FILENO) ? label : "");
  return 0;
}

static int compare_entries(const FTSENT **a, const FTSENT **b) { return strcmp((*a)->fts_name, (*b)->fts_name); }

typedef enum { WALK_DONE, WALK_NO_FOLDER, WALK_FAILED } WalkResult;

// Appends the path of every regular file that the walk meets, using Notes as a plain list of strings. Gives
// WALK_NO_FOLDER if the walk's root is not a folder. `error` is set only with WALK_FAILED.
static WalkResult collect_files(FTS *walk, Notes *paths, Error *error) {
  for (bool is_root = true;; is_root = false) {
    errno = 0; // Only errno tells the end of the walk from a failure.
    const FTSENT *entry = fts_read(walk);
    if (!entry && errno != ENOMEM)
      return is_root ? WALK_NO_FOLDER : WALK_DONE;
    if (entry && is_root && entry->fts_info != FTS_D)
      return WALK_NO_FOLDER;
    if (entry && (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR)) {
      error_set_system(error, entry->fts_errno, entry->fts_path, "cannot read");
      return WALK_FAILED;
    }
    // A broken link, or an entry on which stat fails, is listed too, so that the attempt to read it reports what is
    // missing.
    bool is_file = entry && (entry->fts_info == FTS_F || entry->fts_info == FTS_SLNONE || entry->fts_info == FTS_NS);
    if (!entry || (is_file && !notes_add(paths, "%s", entry->fts_path))) {
      error_set_memory(error);
      return WALK_FAILED;
    }
  }
}

// core.files_below(path) -> list of paths | false if `path` is not a folder | nil, message
static int l_files_below(lua_State *L) {
  char *roots[] = {(char *)luaL_checkstring(L, 1), NULL};
  FTS *walk = fts_open(roots, FTS_LOGICAL | FTS_NOCHDIR, compare_entries);
  check_memory(L, walk || errno != ENOMEM);
  if (!walk)
    return return_flag(L, false);
  Notes paths = {0};
  Error error;
  WalkResult result = collect_files(walk, &paths, &error);
  fts_close(walk);
  push_notes(L, &paths);
  if (result == WALK_FAILED)
    return return_failure(L, &error);
  return result == WALK_DONE ? 1 : return_flag(L, false);
}

// Identifies a file by a pair: an inode, stored in `out`, and a name, which is returned. For a regular file the pair is
// its own inode and "". For an output that does not exist yet, it is the folder's inode and the file's name in that
// folder. Returns NULL for anything else, such as a pipe.
static const char *identify_file(lua_State *L, const char *path, struct stat *out) {
  if (!stat(path, out))
    return S_ISREG(out->st_mode) ? "" : NULL;
  const char *slash = strrchr(path, '/');
  const char *folder = slash ? lua_pushlstring(L, path, (size_t)(slash - path) + 1) : ".";
  return stat(folder, out) ? NULL : slash ? slash + 1 : path;
}

// core.same_file(a, b) -> boolean
static int l_same_file(lua_State *L) {
  struct stat a, b;
  const char *first = luaL_checkstring(L, 1), *second = luaL_checkstring(L, 2);
  first = identify_file(L, first, &a);
  second = identify_file(L, second, &b);
  return return_flag(L, first && second && !strcmp(first, second) && a.st_dev == b.st_dev && a.st_ino == b.st_ino);
}

// core.exists(path) -> boolean
// Lua could find out only by opening the file, which would disturb a named pipe.
static int l_exists(lua_State *L) { return return_flag(L, access(check_text(L, 1), F_OK) == 0); }

// core.real_path(path) -> absolute path | nil
static int l_real_path(lua_State *L) {
  char resolved[PATH_MAX];
  lua_pushstring(L, realpath(check_text(L, 1), resolved));
  return 1;
}

// core.changed_since(a, b) -> boolean
static int l_changed_since(lua_State *L) {
  struct stat a, b;
  if (stat(check_text(L, 1), &a) || stat(check_text(L, 2), &b))
    return return_flag(L, false);
  bool same_second = a.st_ctim.tv_sec == b.st_mtim.tv_sec;
  return return_flag(L, same_second ? a.st_ctim.tv_nsec > b.st_mtim.tv_nsec : a.st_ctim.tv_sec > b.st_mtim.tv_sec);
}

// Copies an open file to a new one at `path`, which gets `like`'s permissions and times. Returns the size, or -1.
static off_t copy_to_new_file(int from, const char *path, const struct stat *like) {
  int to = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (to < 0)
    return -1;
  off_t size = 0;
  ssize_t sent;
  do
    sent = sendfile(to, from, &size, INT32_MAX);
  while (sent > 0);
  bool ok = !sent && !fchmod(to, like->st_mode) && !futimens(to, (struct timespec[]){like->st_atim, like->st_mtim});
  return !close(to) && ok ? size : -1;
}

// core.copy_file(from, to) -> the number of bytes | nil, message
// A file that `to` names is unlinked and not overwritten, since a process may still be running it.
static int l_copy_file(lua_State *L) {
  const char *from = check_text(L, 1), *to = check_text(L, 2);
  int source = open(from, O_RDONLY | O_CLOEXEC);
  if (source < 0)
    return luaL_fileresult(L, false, from);
  struct stat like;
  bool is_free = stat(to, &like) ? !fstat(source, &like) : !unlink(to);
  off_t size = is_free ? copy_to_new_file(source, to, &like) : -1;
  close(source);
  return size < 0 ? luaL_fileresult(L, false, to) : return_count(L, (uint64_t)size);
}

// core.digest(bytes) -> SHA-256 in hexadecimal
static int l_digest(lua_State *L) {
  Span bytes = check_bytes(L, 1);
  char digest[SHA256_DIGEST_STRING_LENGTH];
  lua_pushstring(L, SHA256Data((const uint8_t *)bytes.at, span_length(bytes), digest));
  return 1;
}

// core.stop_on_interrupt()
// The Lua interpreter defers SIGINT until Lua code next runs, so Ctrl-C would have to wait for a long step in C. No
// output needs cleaning up, so the command restores the default action.
static int l_stop_on_interrupt(lua_State *L) {
  (void)L;
  (void)signal(SIGINT, SIG_DFL);
  return 0;
}

// core.return_large_blocks()
// glibc raises this threshold whenever a mapped block is freed. Large temporary arrays then stay in the heap of the
// thread that made them, where no other thread reuses them, and add 5 to 10% to the peak.
static int l_return_large_blocks(lua_State *L) {
  (void)L;
  (void)mallopt(M_MMAP_THRESHOLD, 1 << 20);
  return 0;
}

// core.hold_closed_streams()
// If a standard stream is closed, the next file to be opened takes its descriptor. So each closed one gets /dev/null,
// opened in the wrong direction so that every use of the stream still fails.
static int l_hold_closed_streams(lua_State *L) {
  (void)L;
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
    if (fcntl(stream, F_GETFD) < 0)
      (void)open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  return 0;
}

void bind_system(lua_State *L) {
  static const luaL_Reg FUNCTIONS[] = {
      {"clock", l_clock},
      {"progress", l_progress},
      {"files_below", l_files_below},
      {"same_file", l_same_file},
      {"exists", l_exists},
      {"real_path", l_real_path},
      {"changed_since", l_changed_since},
      {"copy_file", l_copy_file},
      {"digest", l_digest},
      {"stop_on_interrupt", l_stop_on_interrupt},
      {"return_large_blocks", l_return_large_blocks},
      {"hold_closed_streams", l_hold_closed_streams},
      {NULL, NULL},
  };
  luaL_setfuncs(L, FUNCTIONS, 0);
  set_count(L, "ENOMEM", ENOMEM);
  if (!find_meter(L)) {
    *(ProgressMeter *)lua_newuserdatauv(L, sizeof(ProgressMeter), 0) = (ProgressMeter){.progress.report = draw_meter};
    lua_setfield(L, LUA_REGISTRYINDEX, METER_KEY);
  }
}
