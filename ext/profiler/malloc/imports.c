#include "malloc/imports.h"

#if defined(HAVE_LINUX_THREAD_CLOCKS) && defined(__LP64__) && (defined(__x86_64__) || defined(__aarch64__))

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __x86_64__
enum { JUMP_SLOT = R_X86_64_JUMP_SLOT, GOT_ENTRY = R_X86_64_GLOB_DAT, POINTER = R_X86_64_64 };
#else
enum { JUMP_SLOT = R_AARCH64_JUMP_SLOT, GOT_ENTRY = R_AARCH64_GLOB_DAT, POINTER = R_AARCH64_ABS64 };
#endif

// These are in linux/futex.h, which musl systems often lack.
enum { PRIVATE_WAKE_OP = 128 | 5, ADD_ZERO = 1 << 28 };

typedef struct {
  const Elf64_Rela *entries;
  size_t count;
} relocations;

typedef struct {
  uintptr_t bias; // what the loader added to the file's addresses
  uintptr_t start;
  uintptr_t end;
  uintptr_t relro_start; // RELRO: the pages that the loader makes read-only after relocation
  uintptr_t relro_end;
  const Elf64_Sym *symbols;
  const char *names;
  relocations tables[2];
} library;

// A word that the loader has filled, or will fill, with the address of an import.
typedef struct {
  uintptr_t *word;
  const import *target;
  const Elf64_Sym *symbol;
  uint32_t type;
} reference;

typedef struct {
  const import *imports;
  size_t count;
  uintptr_t witness;
  uint32_t redirected; // a bit for each import that is hooked in the library that contains `witness`
  bool restores;
} pass;

// _dl_find_object, or NULL before glibc 2.35. It takes no lock, and finds a library only after its relocation.
static int (*find_object)(void *address, void *result);
static uint64_t libraries_put_off;

static bool holds(const library *self, uintptr_t address) { return address >= self->start && address < self->end; }

// glibc adds the bias to the addresses in a dynamic section, and musl does not.
static const void *address_in(const library *self, uintptr_t address) {
  return (const void *)(holds(self, address) ? address : self->bias + address);
}

static void read_dynamic_section(library *self, const Elf64_Dyn *entry) {
  size_t relative_count = 0;
  for (; entry->d_tag != DT_NULL; entry++) {
    uintptr_t value = entry->d_un.d_val;
    if (entry->d_tag == DT_SYMTAB) self->symbols = address_in(self, value);
    if (entry->d_tag == DT_STRTAB) self->names = address_in(self, value);
    if (entry->d_tag == DT_RELA) self->tables[0].entries = address_in(self, value);
    if (entry->d_tag == DT_RELASZ) self->tables[0].count = value / sizeof(Elf64_Rela);
    if (entry->d_tag == DT_RELACOUNT) relative_count = value;
    if (entry->d_tag == DT_JMPREL) self->tables[1].entries = address_in(self, value);
    if (entry->d_tag == DT_PLTRELSZ) self->tables[1].count = value / sizeof(Elf64_Rela);
  }
  // The relative relocations come first. They are most of the table, and name no symbol.
  if (!self->tables[0].entries || relative_count > self->tables[0].count) return;
  self->tables[0].entries += relative_count;
  self->tables[0].count -= relative_count;
}

static library library_of(const struct dl_phdr_info *info) {
  library self = {.bias = info->dlpi_addr, .start = UINTPTR_MAX};
  uintptr_t page_mask = ~((uintptr_t)getpagesize() - 1);
  const Elf64_Dyn *dynamic = NULL;
  for (const Elf64_Phdr *each = info->dlpi_phdr; each < info->dlpi_phdr + info->dlpi_phnum; each++) {
    uintptr_t start = self.bias + each->p_vaddr;
    uintptr_t end = start + each->p_memsz;
    if (each->p_type == PT_DYNAMIC) dynamic = (const Elf64_Dyn *)start;
    if (each->p_type == PT_LOAD && start < self.start) self.start = start;
    if (each->p_type == PT_LOAD && end > self.end) self.end = end;
    if (each->p_type != PT_GNU_RELRO) continue;
    self.relro_start = start & page_mask;
    self.relro_end = end & page_mask;
  }
  if (dynamic) read_dynamic_section(&self, dynamic);
  return self;
}

// Finds the next reference to an import, starting at relocation `*index`, and advances the index past it. The index
// runs through both tables.
static bool next_reference(const library *self, const pass *job, size_t *index, reference *found) {
  size_t first_count = self->tables[0].count;
  while (self->symbols && self->names && *index < first_count + self->tables[1].count) {
    size_t at = (*index)++;
    const relocations *table = &self->tables[at >= first_count];
    if (!table->entries) continue;
    const Elf64_Rela *entry = &table->entries[at >= first_count ? at - first_count : at];
    *found = (reference){.word = (uintptr_t *)(self->bias + entry->r_offset),
                         .symbol = &self->symbols[ELF64_R_SYM(entry->r_info)],
                         .type = ELF64_R_TYPE(entry->r_info)};
    bool is_address = found->type == JUMP_SLOT || found->type == GOT_ENTRY || found->type == POINTER;
    if (!is_address || entry->r_addend != 0 || entry->r_offset % sizeof(uintptr_t) != 0) continue;
    const char *name = self->names + found->symbol->st_name;
    for (found->target = job->imports; found->target < job->imports + job->count; found->target++) {
      if (found->target->original && name[0] == found->target->name[0] && strcmp(name, found->target->name) == 0) {
        return true;
      }
    }
  }
  return false;
}

// Sanitizers are off because the word belongs to another library, which does not synchronize with this read.
__attribute__((no_sanitize("address", "thread"))) static uintptr_t value_of(const reference *self) {
  return __atomic_load_n(self->word, __ATOMIC_RELAXED);
}

// With lazy binding, a GOT entry points to the library's own PLT stub until the first call.
static bool is_unbound(const library *owner, const reference *self) {
  uintptr_t value = value_of(self);
  return self->type == JUMP_SLOT && holds(owner, value) && value != owner->bias + self->symbol->st_value;
}

// Returns true if the reference points to some other implementation. A library may change a function pointer in its
// data, so those never count.
static bool is_foreign(const library *owner, const reference *self) {
  uintptr_t value = value_of(self);
  if (self->type == POINTER || value == (uintptr_t)self->target->hook) return false;
  // An executable that is not position-independent can make its own stub the function's address. A hook that called
  // that stub would call itself.
  if (self->symbol->st_shndx == SHN_UNDEF && holds(owner, (uintptr_t)self->target->original)) return true;
  return value != (uintptr_t)self->target->original && !is_unbound(owner, self);
}

// Tests the page without risking a fault: the kernel atomically adds zero to the word, or fails. We cannot assume that
// RELRO is read-only, because another tool may have made it writable and rely on it staying so.
static bool is_writable(uintptr_t *word) {
  uint32_t unused = 0;
  return syscall(SYS_futex, &unused, PRIVATE_WAKE_OP, 0, NULL, word, ADD_ZERO) >= 0;
}

__attribute__((no_sanitize("address", "thread"))) static void rewrite(const library *owner, const reference *self,
                                                                      uintptr_t from, const void *to) {
  uintptr_t address = (uintptr_t)self->word;
  size_t page_bytes = getpagesize();
  void *page = (void *)(address & ~(page_bytes - 1));
  bool is_relro = address >= owner->relro_start && address < owner->relro_end;
  bool is_protected = !is_writable(self->word);
  if (is_protected && (!is_relro || mprotect(page, page_bytes, PROT_READ | PROT_WRITE) != 0)) return;
  __atomic_compare_exchange_n(self->word, &from, (uintptr_t)to, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED);
  if (is_protected) mprotect(page, page_bytes, PROT_READ);
}

// The loader must not be hooked. Before glibc 2.32 it imports malloc, and calls it while a thread's thread-local
// storage is half updated. A hook that read a thread-local, as Ruby's functions do, would corrupt that storage. musl's
// loader is also its C library, so it does not count here.
static bool is_loader(const library *self) {
  return holds(self, getauxval(AT_BASE)) && !holds(self, (uintptr_t)getpagesize);
}

static void redirect_library(const library *self, pass *job) {
  if (is_loader(self)) return;
#ifdef __SANITIZE_THREAD__
  // The C library allocates as a thread starts and ends, when instrumented code must not run on it.
  if (holds(self, (uintptr_t)getpagesize)) return;
#endif
  reference each;
  for (size_t index = 0; next_reference(self, job, &index, &each);) {
    if (is_foreign(self, &each)) return;
  }
  bool is_own = holds(self, (uintptr_t)imports_redirect);
  for (size_t index = 0; next_reference(self, job, &index, &each);) {
    uintptr_t value = value_of(&each);
    bool is_original = value == (uintptr_t)each.target->original || is_unbound(self, &each);
    bool is_wanted = !is_own || each.target->in_own_too;
    if (is_original && is_wanted && value != (uintptr_t)each.target->hook) {
      rewrite(self, &each, value, each.target->hook);
    }
    if (holds(self, job->witness) && value_of(&each) == (uintptr_t)each.target->hook) {
      job->redirected |= 1U << (size_t)(each.target - job->imports);
    }
  }
}

static void restore_library(const library *self, const pass *job) {
  reference each;
  for (size_t index = 0; next_reference(self, job, &index, &each);) {
    uintptr_t value = value_of(&each);
    if (value == (uintptr_t)each.target->hook) rewrite(self, &each, value, each.target->original);
  }
}

// glibc lists a library before it has relocated it, and a write at that time could fault as the loader makes the RELRO
// pages read-only. Do not wait for the load with `dladdr` or `dlsym`: the loader holds their lock while it runs the
// library's constructors, and a constructor that needs the GVL would deadlock with us.
static bool is_relocated(const library *self) {
  enum { RESULT_WORDS = 16 }; // struct dl_find_object has 12
  if (find_object) return find_object((void *)self->start, (uint64_t[RESULT_WORDS]){0}) == 0;
#ifdef __GLIBC__
  // Protecting RELRO is the last step of relocation. A library without RELRO has no page that could fault.
  return self->relro_start == self->relro_end || !is_writable((uintptr_t *)self->relro_start);
#else
  return true; // musl's dl_iterate_phdr does not reach a library until it has been relocated.
#endif
}

// The loader unmaps no library while this runs.
static int visit(struct dl_phdr_info *info, size_t size, void *data) {
  (void)size;
  pass *job = data;
  library self = library_of(info);
  if (!is_relocated(&self)) {
    libraries_put_off += self.tables[0].count + self.tables[1].count > 0;
  } else if (job->restores) {
    restore_library(&self, job);
  } else {
    redirect_library(&self, job);
  }
  return 0;
}

static int read_generation(struct dl_phdr_info *info, size_t size, void *generation) {
  (void)size;
  *(uint64_t *)generation = info->dlpi_adds;
  return 1;
}

static uint64_t count_loads(void) {
  uint64_t generation = 0;
  dl_iterate_phdr(read_generation, &generation);
  return generation;
}

void imports_init(void) { find_object = (int (*)(void *, void *))dlsym(RTLD_DEFAULT, "_dl_find_object"); }
uint64_t imports_generation(void) { return count_loads() + libraries_put_off; }

static void run(pass *job) {
  int saved_errno = errno;
  dl_iterate_phdr(visit, job);
  errno = saved_errno;
}

size_t imports_redirect(const import *imports, size_t count, size_t needed, const void *witness) {
  pass job = {.imports = imports, .count = count, .witness = (uintptr_t)witness};
  run(&job);
  return __builtin_popcount(job.redirected & ((1U << needed) - 1));
}

void imports_restore(const import *imports, size_t count) {
  run(&(pass){.imports = imports, .count = count, .restores = true});
}

#else

void imports_init(void) {}
uint64_t imports_generation(void) { return 0; }

size_t imports_redirect(const import *imports, size_t count, size_t needed, const void *witness) {
  (void)imports, (void)count, (void)needed, (void)witness;
  return 0;
}

void imports_restore(const import *imports, size_t count) { (void)imports, (void)count; }

#endif
