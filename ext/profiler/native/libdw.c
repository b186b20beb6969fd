#include <stddef.h>

#ifdef HAVE_NATIVE_FRAMES

#include <dlfcn.h>

#include "native/libdw.h"

libdw_functions libdw;

static void *find(void *handle, const char *name, bool *complete) {
  void *function = dlsym(handle, name);
  if (!function) *complete = false;
  return function;
}

bool libdw_load(void) {
  static bool loaded;
  void *handle = loaded ? NULL : dlopen("libdw.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!handle) return loaded;
  loaded = true;
#define LIBDW_FIND(name) libdw.name = (__typeof__(name) *)find(handle, #name, &loaded)
  LIBDW_FUNCTIONS(LIBDW_FIND);
  return loaded;
}

#endif
