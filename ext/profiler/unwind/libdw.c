#include <stddef.h>

#ifdef HAVE_NATIVE_FRAMES

#include <dlfcn.h>

#include "unwind/libdw.h"

libdw_functions libdw;

static void *find(void *handle, const char *name, bool *complete) {
  void *function = dlsym(handle, name);
  if (!function) *complete = false;
  return function;
}

const char *libdw_load(void) {
  static bool loaded;
  if (loaded) return NULL;
  void *handle = dlopen("libdw.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!handle) return dlerror();
  loaded = true;
#define LIBDW_FIND(name) libdw.name = (__typeof__(name) *)find(handle, #name, &loaded)
  LIBDW_FUNCTIONS(LIBDW_FIND);
  return loaded ? NULL : "libdw.so.1 lacks a function that is needed";
}

#endif
