#include "export/native_names.h"

#ifdef HAVE_NATIVE_FRAMES

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#include "unwind/symbols.h"

enum { NAME_LIMIT_BYTES = 1024 };

typedef char *(*demangler)(const char *name, char *buffer, size_t *length, int *status);

// Guards libdw and the caches. A fork waits for it, or the child could inherit it and the loader's lock while held.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
// A thread holds this while it waits for `lock`, so that a flush which keeps retaking `lock` cannot starve a fork.
static pthread_mutex_t turnstile = PTHREAD_MUTEX_INITIALIZER;

static void enter(void) {
  pthread_mutex_lock(&turnstile);
  pthread_mutex_lock(&lock);
}

void native_names_before_fork(void) { enter(); }

void native_names_after_fork(void) {
  pthread_mutex_unlock(&lock);
  pthread_mutex_unlock(&turnstile);
}

void native_names_init(void) { symbols_init(); }

static void take_lock(void) {
  enter();
  pthread_mutex_unlock(&turnstile);
}

static uint32_t text(document *target, const char *bytes) {
  return bytes ? document_string(target, bytes, strlen(bytes)) : 0;
}

// Removes the suffixes that compilers and linkers add, as in "parse.part.0" and "memcpy@@GLIBC_2.14", so that one
// function has one name.
static uint32_t symbol_name(document *target, const char *linked, demangler demangle) {
  char name[NAME_LIMIT_BYTES];
  size_t length = strcspn(linked, "@");
  for (size_t at = length; at > 1; at--) {
    bool doubled = linked[at - 2] == '.' || linked[at] == '.'; // Rust mangles "::" as ".."
    if (linked[at - 1] == '.' && !doubled && !memchr(linked, '/', length)) length = at - 1;
  }
  (void)snprintf(name, sizeof name, "%.*s", (int)length, linked);
  int status = 0;
  char *readable = demangle && strncmp(name, "_Z", 2) == 0 ? demangle(name, NULL, NULL, &status) : NULL;
  uint32_t id = text(target, readable ? readable : name);
  free(readable);
  return id;
}

// Uses the offset of the function's start, so that all its samples add up under one name.
static uint32_t offset_name(document *target, const segment *place, uintptr_t function) {
  char name[NAME_LIMIT_BYTES];
  const char *slash = strrchr(place->library->path, '/');
  (void)snprintf(name, sizeof name, "%s+0x%" PRIxPTR, slash ? slash + 1 : place->library->path, function - place->bias);
  return text(target, name);
}

static uint32_t unloaded_location(document *target, uintptr_t address) {
  uint32_t name = text(target, "(unloaded library)");
  uint32_t mapping = document_add_mapping(target, (document_mapping){.limit = UINT64_MAX, .file = name});
  document_line line = {.function = document_add_function(target, (document_function){.name = name})};
  return document_add_location(target, mapping, address, &line, 1);
}

// The caller holds `lock`.
static uint32_t locate(document *target, uintptr_t address, uintptr_t function, demangler demangle) {
  segment place;
  symbol found[INLINE_LIMIT];
  int count = libraries_find(address, &place) ? symbols_at(place.library, address - place.bias, found) : 0;
  if (count == 0) return unloaded_location(target, address);

  document_line lines[INLINE_LIMIT];
  for (int level = 0; level < count; level++) {
    const symbol *each = &found[level];
    document_function named = {.name = each->name ? symbol_name(target, each->name, demangle)
                                                  : offset_name(target, &place, function),
                               .file = text(target, each->file),
                               .first_line = each->first_line};
    lines[level] = (document_line){.function = document_add_function(target, named), .line = each->line};
  }
  document_mapping mapping = {.start = place.start,
                              .limit = place.limit,
                              .file_offset = place.file_offset,
                              .file = text(target, place.library->path),
                              .build_id = text(target, place.library->build_id)};
  return document_add_location(target, document_add_mapping(target, mapping), address, lines, count);
}

void native_names_resolve(const stack_tree *stacks, named_frame *names, document *target) {
  bool began = false;
  demangler demangle = NULL;
  for (uint32_t index = 0; index < stacks->nodes.count; index++) {
    const stack_node *node = table_at(&stacks->nodes, index);
    VALUE handle = stack_tree_frame(stacks, node->frame)->handle;
    if (!handle_is_native(handle)) continue;
    // Any process that runs C++ code has already loaded the demangler, as part of the C++ runtime.
    if (!began) demangle = (demangler)dlsym(RTLD_DEFAULT, "__cxa_demangle");
    began = true;
    named_frame *named = &names[node->frame];
    uintptr_t address = FIX2ULONG(handle);
    if (named->location) continue;
    take_lock();
    named->location = locate(target, address, address - node->line, demangle);
    pthread_mutex_unlock(&lock);
  }
  if (!began) return;
  take_lock();
  libraries_put_away();
  pthread_mutex_unlock(&lock);
}

#else

void native_names_before_fork(void) {}
void native_names_after_fork(void) {}

void native_names_resolve(RB_UNUSED_VAR(const stack_tree *stacks), RB_UNUSED_VAR(named_frame *names),
                          RB_UNUSED_VAR(document *target)) {}

#endif
