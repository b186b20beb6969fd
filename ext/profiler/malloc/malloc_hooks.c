#include "malloc/malloc_hooks.h"

#include <dlfcn.h>
#include <errno.h>

#include "malloc/imports.h"

// Once half of the records are in use, strides double each time this many more are taken, so that some stay free.
enum { RECORDS_PER_DOUBLING = SAMPLED_BLOCK_LIMIT / 32 };
// A large block keeps its sample while realloc changes its size by less than one part in this many.
enum { RESIZE_TOLERANCE = 128 };

// Sampling starts only if Ruby's own calls to the first NEEDED_COUNT of these can be hooked.
// clang-format off
enum { MALLOC, FREE, REALLOC, NEEDED_COUNT, CALLOC = NEEDED_COUNT, POSIX_MEMALIGN, ALIGNED_ALLOC, MEMALIGN, FREE_SIZED,
       FREE_ALIGNED_SIZED, USABLE_SIZE, DLOPEN, IMPORT_COUNT };
// clang-format on

static import imports[IMPORT_COUNT];
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a type
#define ORIGINAL(which, result, ...) ((result(*)(__VA_ARGS__))imports[which].original)

static const malloc_listener *listener;
static const void *ruby_function;
static _Atomic bool is_on;
static _Atomic uint32_t run;
static _Atomic uint64_t dropped;
static bool is_installed;
static uint64_t generation; // `imports_generation` when the libraries were last hooked
// Another thread may have held the loader's lock at the fork, and glibc does not reset that lock in the child. So a
// child keeps the hooks that it inherits, and does not call the loader until the program itself calls dlopen.
static _Atomic bool avoids_loader;

static void log_free(uint32_t id) {
  int saved_errno = errno;
  if (is_on) listener->on_free(id);
  sampled_blocks_log(id, BLOCK_FREED);
  errno = saved_errno;
}

static void insert(uint32_t id, const void *address) {
  if (sampled_blocks_insert(id, address)) return;
  dropped++;
  sampled_blocks_log(id, BLOCK_FREED);
}

static void add_sample(const void *address, sampled_block block) {
  uint32_t id = sampled_blocks_new();
  if (id == NO_BLOCK) {
    dropped++;
    return;
  }
  *sampled_blocks_at(id) = block;
  listener->on_sample(id);
  sampled_blocks_log(id, BLOCK_ALLOCATED);
  insert(id, address);
}

__attribute__((noinline)) static void sample(byte_countdown *countdown, const void *address, int64_t size,
                                             int64_t old_size) {
  uint32_t current_run = run;
  if (!is_on) return;
  int saved_errno = errno;
  int excess = (int)sampled_blocks_in_use() - (SAMPLED_BLOCK_LIMIT / 2);
  int64_t bytes = byte_sampler_weigh(countdown, size, excess > 0 ? 1 + (excess / RECORDS_PER_DOUBLING) : 0);
  if (bytes > 0 && listener->wants()) {
    int64_t allocated = size > old_size ? (int64_t)((double)bytes / (double)size * (double)(size - old_size)) : 0;
    add_sample(address, (sampled_block){.bytes = bytes, .allocated = allocated, .size = size, .run = current_run});
  }
  errno = saved_errno;
}

// Handles a new block at the address of a sampled one. Either the old block was freed by a call that is not hooked, or
// we are seeing one block twice because one allocator function calls another, as musl's calloc does.
__attribute__((noinline)) static void forget_stale(const void *address) {
  uint32_t id = sampled_blocks_remove(address);
  if (id == NO_BLOCK) return;
  sampled_blocks_at(id)->allocated = 0;
  sampled_blocks_log(id, BLOCK_FREED);
}

static inline void *allocated(void *address, size_t size, size_t old_size) {
  if (!address) return NULL;
  if (sampled_blocks_may_hold(address)) forget_stale(address);
  byte_countdown *countdown = byte_sampler_countdown();
  if (!byte_sampler_passes(countdown, (int64_t)size)) sample(countdown, address, (int64_t)size, (int64_t)old_size);
  return address;
}

// Call this before the real free or realloc, after which another thread can get the same address at once.
static inline uint32_t take_sample_at(const void *address) {
  return sampled_blocks_may_hold(address) && address ? sampled_blocks_remove(address) : NO_BLOCK;
}

static inline void freeing(const void *address) {
  uint32_t id = take_sample_at(address);
  if (id != NO_BLOCK) log_free(id);
}

static void *hook_malloc(size_t size) { return allocated(ORIGINAL(MALLOC, void *, size_t)(size), size, 0); }

static void *hook_calloc(size_t count, size_t size) {
  return allocated(ORIGINAL(CALLOC, void *, size_t, size_t)(count, size), count * size, 0);
}

static void *hook_aligned_alloc(size_t alignment, size_t size) {
  return allocated(ORIGINAL(ALIGNED_ALLOC, void *, size_t, size_t)(alignment, size), size, 0);
}

static void *hook_memalign(size_t alignment, size_t size) {
  return allocated(ORIGINAL(MEMALIGN, void *, size_t, size_t)(alignment, size), size, 0);
}

static int hook_posix_memalign(void **address, size_t alignment, size_t size) {
  int error = ORIGINAL(POSIX_MEMALIGN, int, void **, size_t, size_t)(address, alignment, size);
  if (error == 0) allocated(*address, size, 0);
  return error;
}

static void hook_free(void *address) {
  freeing(address);
  ORIGINAL(FREE, void, void *)(address);
}

static void hook_free_sized(void *address, size_t size) {
  freeing(address);
  ORIGINAL(FREE_SIZED, void, void *, size_t)(address, size);
}

static void hook_free_aligned_sized(void *address, size_t alignment, size_t size) {
  freeing(address);
  ORIGINAL(FREE_ALIGNED_SIZED, void, void *, size_t, size_t)(address, alignment, size);
}

static size_t size_before_realloc(void *address, const sampled_block *block) {
  if (block) return block->size;
  return address && imports[USABLE_SIZE].original ? ORIGINAL(USABLE_SIZE, size_t, void *)(address) : 0;
}

static bool is_nearly_unchanged(const sampled_block *block, size_t size) {
  size_t tolerance = block->size / RESIZE_TOLERANCE;
  return block->bytes == block->size && size + tolerance >= (size_t)block->size && size <= block->size + tolerance;
}

// The whole block goes to the line that resized it, and only the growth counts as allocated.
static void *hook_realloc(void *address, size_t size) {
  uint32_t id = take_sample_at(address);
  const sampled_block *block = id == NO_BLOCK ? NULL : sampled_blocks_at(id);
  size_t old_size = size_before_realloc(address, block);
  void *moved = ORIGINAL(REALLOC, void *, void *, size_t)(address, size);
  bool has_failed = !moved && size > 0;
  if (block && (has_failed || (moved && is_nearly_unchanged(block, size)))) {
    if (moved && sampled_blocks_may_hold(moved)) forget_stale(moved);
    insert(id, moved ? moved : address);
    return moved;
  }
  if (block) sampled_blocks_log(id, BLOCK_FREED);
  return allocated(moved, size, old_size);
}

// dlopen identifies its caller by the return address, and searches that library's paths. So this hook is installed only
// if the compiler has made its last call a tail call, which keeps the return address.
__attribute__((noinline)) static void *hook_dlopen(const char *path, int mode) {
  avoids_loader = false;
  if (is_on) listener->on_load();
  return ORIGINAL(DLOPEN, void *, const char *, int)(path, mode);
}

__attribute__((noinline)) static void *return_address(const char *path, int mode) {
  (void)path, (void)mode;
  return __builtin_return_address(0);
}

__attribute__((noinline)) static void *caller_seen_by(void *(*volatile function)(const char *, int)) {
  void *volatile seen = function(NULL, 0);
  return seen;
}

static bool dlopen_hook_jumps(void) {
  void *(*volatile ask)(void *(*)(const char *, int)) = caller_seen_by;
  imports[DLOPEN].original = (void *)return_address;
  return ask(hook_dlopen) == ask(return_address);
}

static void define(int which, const char *name, void *hook) {
  imports[which] = (import){.name = name, .hook = hook, .original = dlsym(RTLD_DEFAULT, name)};
}

void malloc_hooks_init(const malloc_listener *new_listener, const void *in_ruby) {
  listener = new_listener;
  ruby_function = in_ruby;
  imports_init();
  define(MALLOC, "malloc", (void *)hook_malloc);
  define(FREE, "free", (void *)hook_free);
  define(REALLOC, "realloc", (void *)hook_realloc);
  define(CALLOC, "calloc", (void *)hook_calloc);
  define(POSIX_MEMALIGN, "posix_memalign", (void *)hook_posix_memalign);
  define(ALIGNED_ALLOC, "aligned_alloc", (void *)hook_aligned_alloc);
  define(MEMALIGN, "memalign", (void *)hook_memalign);
  define(FREE_SIZED, "free_sized", (void *)hook_free_sized);
  define(FREE_ALIGNED_SIZED, "free_aligned_sized", (void *)hook_free_aligned_sized);
  // This function needs no hook, but a lazily bound library must get it from the same allocator that the hooks call.
  define(USABLE_SIZE, "malloc_usable_size", dlsym(RTLD_DEFAULT, "malloc_usable_size"));
  bool jumps = dlopen_hook_jumps();
  define(DLOPEN, "dlopen", (void *)hook_dlopen);
  if (!jumps) imports[DLOPEN].original = NULL;
  // The profiler's own frees are hooked too, because it frees blocks that libc allocated through the hooks.
  imports[FREE].in_own_too = true;
  dlerror(); // clears the error from any missing name, so that the program does not see it
}

static void uninstall(void) {
  if (avoids_loader) return;
  imports_restore(imports, IMPORT_COUNT);
  is_installed = false;
}

static bool install(void) {
  if (avoids_loader) return true;
  generation = imports_generation();
  is_installed = imports_redirect(imports, IMPORT_COUNT, NEEDED_COUNT, ruby_function) == NEEDED_COUNT;
  return is_installed;
}

bool malloc_hooks_start(byte_pace pace) {
  if (!sampled_blocks_reserve()) return false;
  byte_sampler_restart(pace);
  if (is_on) return true;
  // No block is sampled until every library's frees are seen.
  is_on = install();
  if (!is_on) uninstall();
  return is_on;
}

void malloc_hooks_stop(void) {
  if (!atomic_exchange(&is_on, false)) return;
  run++;
  uninstall();
  sampled_blocks_remove_all();
}

bool malloc_hooks_are_on(void) { return is_on; }
void malloc_hooks_after_fork(void) { avoids_loader = is_installed && imports[DLOPEN].original; }

void malloc_hooks_follow_libraries(bool thoroughly) {
  if (!is_on || avoids_loader || (!thoroughly && generation == imports_generation())) return;
  if (!install()) malloc_hooks_stop();
}

bool malloc_hooks_are_following(const sampled_block *block) { return block->run == run; }
uint64_t malloc_hooks_take_dropped(void) { return atomic_exchange(&dropped, 0); }
