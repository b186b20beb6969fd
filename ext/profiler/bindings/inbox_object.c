// Defines Native::Inbox, which is memory that a process shares with its forked descendants. They leave their last
// profiles there. It needs no file and no descriptor, and a child that is killed while it writes leaves no partial
// entry. Everything here runs with the GVL.
#include "bindings/bindings.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "platform/clock.h"

// This holds the profiles of thousands of short-lived children. Pages use memory only while they hold data.
enum { CAPACITY_BYTES = 16 << 20 };
// The lock is held for one copy, so a longer wait means that its holder was stopped.
#define LOCK_PATIENCE_NS (200 * MILLISECOND_NS)

typedef struct {
  pid_t owner;
  _Atomic pid_t locked_by; // 0 while it is free
  _Atomic bool closed;
  _Atomic uint32_t used;           // advances only once an entry is complete
  uint8_t entries[CAPACITY_BYTES]; // each is a uint32_t length, and then that many bytes
} inbox;

static void unmap(void *data) { munmap(data, sizeof(inbox)); }

static const rb_data_type_t inbox_type = {
    .wrap_struct_name = "Profiler::Native::Inbox",
    .function = {.dfree = unmap},
    .flags = RUBY_TYPED_FREE_IMMEDIATELY | RUBY_TYPED_WB_PROTECTED,
};

static inbox *inbox_of(VALUE self) { return rb_check_typeddata(self, &inbox_type); }
static bool has_ended(pid_t pid) { return kill(pid, 0) != 0 && errno == ESRCH; }
static bool is_open(const inbox *self) { return !self->closed && !has_ended(self->owner); }

static bool lock(inbox *self) {
  int64_t deadline_ns = clock_wall_ns() + LOCK_PATIENCE_NS;
  for (pid_t holder = 0; !atomic_compare_exchange_strong(&self->locked_by, &holder, getpid());) {
    if (clock_wall_ns() > deadline_ns) return false;
    if (holder != 0 && has_ended(holder)) continue;
    holder = 0;
    nanosleep(&(struct timespec){.tv_nsec = 50 * MICROSECOND_NS}, NULL);
  }
  return true;
}

static VALUE inbox_new(VALUE klass) {
  VALUE self = TypedData_Wrap_Struct(klass, &inbox_type, NULL);
  inbox *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) rb_sys_fail("mmap");
  shared->owner = getpid();
  RTYPEDDATA_DATA(self) = shared;
  return self;
}

static VALUE inbox_open(VALUE self) { return is_open(inbox_of(self)) ? Qtrue : Qfalse; }
static VALUE inbox_own(VALUE self) { return inbox_of(self)->owner == getpid() ? Qtrue : Qfalse; }
static VALUE inbox_bytes(VALUE self) { return UINT2NUM(inbox_of(self)->used); }

// Returns false if the inbox is closed or full, or if the wait for the lock times out.
static VALUE inbox_post(VALUE object, VALUE bytes) {
  inbox *self = inbox_of(object);
  StringValue(bytes);
  if (!lock(self)) return Qfalse;
  uint32_t length = (uint32_t)RSTRING_LEN(bytes);
  bool fits = is_open(self) && self->used + sizeof length + RSTRING_LEN(bytes) <= CAPACITY_BYTES;
  if (fits) {
    memcpy(self->entries + self->used, &length, sizeof length);
    memcpy(self->entries + self->used + sizeof length, RSTRING_PTR(bytes), length);
    self->used += sizeof length + length;
  }
  self->locked_by = 0;
  return fits ? Qtrue : Qfalse;
}

// Returns the used pages to the system, except the first, which holds the header.
static void release_pages(inbox *self, size_t used) {
#ifdef MADV_REMOVE
  size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
  size_t end = offsetof(inbox, entries) + used;
  if (end > page_bytes) madvise((char *)self + page_bytes, end - page_bytes, MADV_REMOVE);
#else
  (void)self, (void)used;
#endif
}

// Complete entries never change, so they are copied without the lock, which must not be held while Ruby allocates.
static VALUE inbox_take(VALUE object, VALUE close) {
  inbox *self = inbox_of(object);
  VALUE entries = rb_ary_new();
  if (RTEST(close)) self->closed = true;
  for (uint32_t at = 0;;) {
    for (uint32_t length = 0; at < self->used; at += sizeof length + length) {
      memcpy(&length, self->entries + at, sizeof length);
      rb_ary_push(entries, rb_str_new((const char *)self->entries + at + sizeof length, length));
    }
    bool locked = lock(self);
    // The inbox cannot be emptied without the lock, so its entries stay for the next call, unless this is the last.
    if (!locked) return RTEST(close) ? entries : rb_ary_new();
    bool done = at == self->used;
    if (done) {
      self->used = 0;
      release_pages(self, at);
    }
    self->locked_by = 0;
    if (done) return entries;
  }
}

void inbox_object_define(VALUE native) {
  VALUE inbox_class = rb_define_class_under(native, "Inbox", rb_cObject);
  rb_undef_alloc_func(inbox_class);
  rb_define_singleton_method(inbox_class, "new", inbox_new, 0);
  rb_define_method(inbox_class, "open?", inbox_open, 0);
  rb_define_method(inbox_class, "own?", inbox_own, 0);
  rb_define_method(inbox_class, "bytes", inbox_bytes, 0);
  rb_define_method(inbox_class, "post", inbox_post, 1);
  rb_define_method(inbox_class, "take", inbox_take, 1);
}
