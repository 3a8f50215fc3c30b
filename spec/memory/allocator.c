// An allocator that fails on demand. It is preloaded, so it serves the libraries too, and it is also a Lua module.
// A thread counts as an allocation, since it needs a stack.
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <lauxlib.h>
#include <pthread.h>
#include <regex.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_BLOCKS = 1 << 16, MAX_FRAMES = 24 };

// The allocator behind this one, which may be a sanitizer's.
#define NEXT(name)                                                                                                     \
  ({                                                                                                                   \
    static __typeof__(name) *next;                                                                                     \
    next ? next : (next = dlsym(RTLD_NEXT, #name));                                                                    \
  })

static atomic_long countdown; // The allocation that brings it to 0 fails.
static bool is_traced, is_tracking, lua_will_retry;
static lua_Integer lua_stride, lua_allocations; // One in so many of Lua's allocations counts.
static void *blocks[MAX_BLOCKS];
static size_t block_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

// Code that cannot survive a failure, whatever its caller does: regcomp and fts_open crash, and the sanitizer
// aborts if it cannot find a thread's stack.
static bool is_spared(void *frame) {
  static const char *const IN_LIBC[] = {"regcomp", "fts_open", "fts64_open", "pthread_getattr_np"};
  Dl_info place;
  if (!dladdr(frame, &place) || !place.dli_sname || !strstr(place.dli_fname, "/libc."))
    return false;
  for (size_t i = 0; i < sizeof IN_LIBC / sizeof *IN_LIBC; i++)
    if (!strcmp(place.dli_sname, IN_LIBC[i]))
      return true;
  return false;
}

static bool must_fail(void) {
  if (countdown <= 0 || --countdown != 0)
    return false;
  void *frames[MAX_FRAMES];
  int depth = backtrace(frames, MAX_FRAMES);
  for (int i = 0; i < depth; i++)
    if (is_spared(frames[i]))
      return false;
  if (is_traced)
    backtrace_symbols_fd(frames, depth, STDERR_FILENO);
  errno = ENOMEM;
  return true;
}

// These two take no lock until the tracking begins, since a sanitizer allocates before its own locks work.
static void *track(void *block) {
  if (!block || !is_tracking)
    return block;
  pthread_mutex_lock(&lock);
  if (block_count == MAX_BLOCKS)
    abort();
  blocks[block_count++] = block;
  pthread_mutex_unlock(&lock);
  return block;
}

static bool forget(const void *block) {
  if (!block || !is_tracking)
    return false;
  pthread_mutex_lock(&lock);
  size_t after = block_count;
  while (after && blocks[after - 1] != block)
    after--;
  if (after)
    blocks[after - 1] = blocks[--block_count];
  pthread_mutex_unlock(&lock);
  return after;
}

static void (*next_free)(void *block);

void *malloc(size_t size) {
  // free cannot look itself up, since dlsym frees its last message.
  next_free = NEXT(free);
  return must_fail() ? NULL : track(NEXT(malloc)(size));
}

void *calloc(size_t count, size_t size) { return must_fail() ? NULL : track(NEXT(calloc)(count, size)); }
void *aligned_alloc(size_t unit, size_t size) { return must_fail() ? NULL : track(NEXT(aligned_alloc)(unit, size)); }

int posix_memalign(void **block, size_t unit, size_t size) {
  int status = must_fail() ? ENOMEM : NEXT(posix_memalign)(block, unit, size);
  track(status ? NULL : *block);
  return status;
}

// A block from before the tracking began stays out of it.
void *realloc(void *block, size_t size) {
  if (must_fail())
    return NULL;
  bool is_tracked = !block || forget(block);
  block = NEXT(realloc)(block, size);
  return is_tracked ? track(block) : block;
}

void free(void *block) {
  forget(block);
  (next_free ? next_free : NEXT(free))(block);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*work)(void *), void *argument) {
  return must_fail() ? EAGAIN : NEXT(pthread_create)(thread, attributes, work, argument);
}

int regcomp(regex_t *regex, const char *pattern, int flags) {
  return must_fail() ? REG_ESPACE : NEXT(regcomp)(regex, pattern, flags);
}

// Lua's blocks are the collector's to free. After a failure Lua collects and tries once more, which must fail too.
static void *allocate_for_lua(void *unused, void *block, size_t old_size, size_t size) {
  (void)unused;
  if (!size) {
    free(block);
    return NULL;
  }
  bool grows = !block || size > old_size;
  if (grows && lua_stride && (lua_will_retry || (++lua_allocations % lua_stride == 0 && must_fail()))) {
    lua_will_retry = !lua_will_retry;
    return NULL;
  }
  return NEXT(realloc)(block, size);
}

// allocator.fail(number, options, work, ...) -> whether that allocation was reached, then what pcall gives
// Of Lua's allocations, one in `stride` counts. With `traced`, the stack of the failing one is printed.
static int l_fail(lua_State *L) {
  lua_getfield(L, 2, "stride");
  lua_getfield(L, 2, "traced");
  lua_stride = lua_tointeger(L, -2);
  lua_allocations = 0;
  is_traced = lua_toboolean(L, -1);
  lua_pop(L, 2);
  countdown = (long)luaL_checkinteger(L, 1);
  int status = lua_pcall(L, lua_gettop(L) - 3, LUA_MULTRET, 0);
  bool was_reached = countdown <= 0;
  countdown = 0;
  lua_will_retry = false;
  lua_pushboolean(L, was_reached);
  lua_replace(L, 1);
  lua_pushboolean(L, status == LUA_OK);
  lua_replace(L, 2);
  return lua_gettop(L);
}

// allocator.track(): starts to follow blocks afresh.
static int l_track(lua_State *L) {
  (void)L;
  block_count = 0;
  is_tracking = true;
  return 0;
}

// allocator.live() -> how many of those blocks have not been freed
static int l_live(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)block_count);
  return 1;
}

int luaopen_allocator(lua_State *L) {
  // The first backtrace loads a library, which allocates.
  backtrace(&(void *){NULL}, 1);
  lua_setallocf(L, allocate_for_lua, NULL);
  luaL_newlib(L, ((const luaL_Reg[]){{"fail", l_fail}, {"track", l_track}, {"live", l_live}, {NULL, NULL}}));
  return 1;
}
