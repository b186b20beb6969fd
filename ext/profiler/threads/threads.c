#include "threads/threads.h"

#include "platform/vm.h"
#include "platform/vm_ractors.h"
#include "trigger/cpu_timer.h"

enum { THREAD_LIMIT = 1 << 16, BUCKET_BITS = 12 };

static tracked_thread *records[THREAD_LIMIT];
static _Atomic uint32_t slot_count;
static uint32_t free_slots[THREAD_LIMIT];
static _Atomic uint32_t free_count;
static _Atomic uint32_t unbound_count;
static _Atomic bool any_exited[2]; // in other Ractors, and in the main one
// We avoid a thread-local variable, because its first use can call malloc, even in a signal handler.
static pthread_key_t native_key;
static bool shared_native_threads;
static _Atomic int64_t process_cpu_at_tick_ns;

// The key is the Thread's address, which marking pins. Ruby's own per-thread slots will not do, because they are
// reached through the Thread object.
static tracked_thread *_Atomic buckets[1 << BUCKET_BITS];

static tracked_thread *_Atomic *bucket_of(VALUE thread) {
  return &buckets[(thread * UINT64_C(0x9E3779B97F4A7C15)) >> (64U - BUCKET_BITS)];
}

void threads_init(void (*on_native_exit)(void *unused)) {
  if (pthread_key_create(&native_key, on_native_exit) != 0)
    rb_raise(rb_eLoadError, "profiler: no thread-local key is left");
  shared_native_threads = vm_shares_native_threads();
}

bool threads_share_native_threads(void) { return shared_native_threads; }
uint32_t threads_slot_count(void) { return slot_count; }
uint32_t threads_count(void) { return slot_count - free_count; }
size_t threads_bytes(void) { return slot_count * sizeof(tracked_thread); }
bool threads_any_unbound(void) { return unbound_count > 0; }

tracked_thread *threads_at(uint32_t slot) { return records[slot]->thread ? records[slot] : NULL; }

tracked_thread *threads_after(const tracked_thread *previous) {
  for (uint32_t slot = previous ? previous->slot + 1 : 0; slot < slot_count; slot++) {
    if (records[slot]->thread) return records[slot];
  }
  return NULL;
}

void threads_mark(void) {
  THREADS_EACH(each) rb_gc_mark(each->thread);
}

void threads_forget_captures(void) {
  THREADS_EACH(each) each->captures = each->wait_captures = NULL;
}

static tracked_thread *take_free_record(void) {
  if (free_count > 0) return records[free_slots[--free_count]];
  tracked_thread *record = slot_count < THREAD_LIMIT ? calloc(1, sizeof *record) : NULL;
  if (!record) return NULL;
  record->slot = slot_count;
  records[record->slot] = record;
  slot_count++;
  return record;
}

// A signal handler or a hook may be using either record, so each word is copied atomically.
static void overwrite(tracked_thread *self, const tracked_thread *source) {
  for (size_t at = 0; at < sizeof *self; at += sizeof(uintptr_t)) {
    uintptr_t word = atomic_load_explicit((const _Atomic uintptr_t *)((const char *)source + at), memory_order_relaxed);
    atomic_store_explicit((_Atomic uintptr_t *)((char *)self + at), word, memory_order_relaxed);
  }
}

void threads_copy(tracked_thread *copy, const tracked_thread *self, void *session) {
  overwrite(copy, self);
  copy->copied_for = session;
  copy->captures = copy->wait_captures = NULL;
}

static uint32_t ractor_of(VALUE thread) { return sampler_lock_is_on ? vm_ractor_of(vm_thread_of(thread)) : 0; }
uint32_t threads_current_ractor(void) { return sampler_lock_is_on ? ractor_of(rb_thread_current()) : 0; }

tracked_thread *threads_add(VALUE thread, int64_t id, uint32_t origin, cpu_handle handle) {
  tracked_thread *self = take_free_record();
  if (!self) return NULL;
  bool migrates = ractor_of(thread) || (shared_native_threads && thread != rb_thread_main());
  tracked_thread fresh = {
      .id = id,
      .origin = origin,
      .slot = self->slot,
      .ractor = ractor_of(thread),
      .migrates = migrates,
      .handle = migrates ? CPU_HANDLE_NONE : handle,
      .native_clock = migrates ? CPU_HANDLE_NONE : handle,
      .published_cpu_ns = cpu_clock_is_per_thread() ? CPU_UNKNOWN : 0,
  };
  overwrite(self, &fresh);
  meters_start(&self->meters, clock_wall_ns(), threads_other_cpu_ns(self));
  if (threads_count() == 1) process_cpu_at_tick_ns = cpu_clock_process_ns();
  unbound_count++;
  self->vm_thread = vm_thread_of(thread);
  self->thread = thread;
  self->next_in_bucket = *bucket_of(thread);
  *bucket_of(thread) = self;
  return self;
}

void threads_remove(tracked_thread *self) {
  if (!atomic_exchange(&self->bound, false)) unbound_count--;
  tracked_thread *_Atomic *link = bucket_of(self->thread);
  while (*link != self) link = &(*link)->next_in_bucket;
  *link = self->next_in_bucket;
  if (!self->migrates) cpu_timer_remove_thread(self->slot);
  self->thread = 0;
  self->vm_thread = NULL;
  captures_release(captures_take(&self->captures));
  captures_release(captures_take(&self->wait_captures));
  free_slots[free_count++] = self->slot;
}

// Frees the highest slots first, so that the next run reuses the lowest ones. Only low slots get CPU timers.
void threads_clear(void) {
  for (uint32_t slot = slot_count; slot > 0; slot--) {
    if (threads_at(slot - 1)) threads_remove(records[slot - 1]);
  }
}

tracked_thread *threads_of_this_native_thread(void) {
  tracked_thread *record = pthread_getspecific(native_key);
  return record && record->bound && pthread_equal(record->native, pthread_self()) ? record : NULL;
}

tracked_thread *threads_unbound_on_this_native_thread(void) {
  cpu_handle own = threads_any_unbound() ? cpu_handle_own() : CPU_HANDLE_NONE;
  if (own == CPU_HANDLE_NONE) return NULL;
  THREADS_EACH(each) {
    if (!each->bound && each->handle == own) return each;
  }
  return NULL;
}

tracked_thread *threads_find(VALUE thread) {
  tracked_thread *each = *bucket_of(thread);
  while (each && each->thread != thread) each = each->next_in_bucket;
  return each;
}

tracked_thread *threads_find_by_vm_thread(vm_thread thread) {
  static _Atomic uint32_t likely_slot;
  for (uint32_t steps = 0, count = slot_count; thread && steps < count; steps++) {
    uint32_t slot = (likely_slot + steps) % count;
    if (records[slot]->vm_thread != thread) continue;
    likely_slot = slot;
    return records[slot];
  }
  return NULL;
}

void threads_take_over_native_thread(void) {
  tracked_thread *earlier = threads_of_this_native_thread();
  if (earlier && earlier->migrates) earlier->native_clock = CPU_HANDLE_NONE;
}

void threads_bind(tracked_thread *self) {
  threads_take_over_native_thread();
  if (!atomic_exchange(&self->bound, false)) unbound_count--;
  self->native = pthread_self();
  pthread_setspecific(native_key, self);
  self->native_clock = cpu_handle_own();
  if (!self->migrates) {
    self->handle = self->native_clock;
    cpu_timer_add_thread(self->slot, self->native_clock);
  }
  // This native thread's clock has counted other threads' work, or could not be read from another thread.
  if (self->migrates || self->meters.checked_cpu_ns == CPU_UNKNOWN) {
    self->meters.checked_cpu_ns = threads_own_cpu_ns(self);
  }
  self->bound = true;
}

tracked_thread *threads_current(void) {
  VALUE thread = rb_thread_current();
  tracked_thread *self = threads_of_this_native_thread();
  if (self && self->thread == thread) return self;
  if (!threads_any_unbound()) return NULL;
  SAMPLER_LOCK();
  self = threads_find(thread);
  if (self) threads_bind(self);
  return self;
}

void threads_note_exit(tracked_thread *self) {
  threads_own_cpu_ns(self);
  bool in_main_ractor = !self->ractor; // once it has exited, the record may be reused
  self->exited = true;
  any_exited[in_main_ractor] = true;
}

bool threads_take_exits(bool in_main_ractor) { return atomic_exchange(&any_exited[in_main_ractor], false); }

int64_t threads_own_cpu_ns(tracked_thread *self) {
  int64_t cpu_ns = cpu_clock_own_ns();
  if (cpu_ns == CPU_UNKNOWN) return self->published_cpu_ns;
  atomic_store_explicit(&self->published_cpu_ns, cpu_ns, memory_order_relaxed);
  return cpu_ns;
}

int64_t threads_other_cpu_ns(const tracked_thread *self) {
  int64_t cpu_ns = cpu_handle_read_ns(self->migrates ? self->native_clock : self->handle);
  return cpu_ns == CPU_UNKNOWN ? self->published_cpu_ns : cpu_ns;
}

int64_t threads_cpu_ns(tracked_thread *self) {
  return self->thread == rb_thread_current() ? threads_own_cpu_ns(threads_current()) : threads_other_cpu_ns(self);
}

void threads_note_cpu_tick(tracked_thread *self) {
  if (!cpu_clock_is_per_thread()) {
    int64_t now_ns = cpu_clock_process_ns();
    int64_t burnt_ns = now_ns - atomic_exchange(&process_cpu_at_tick_ns, now_ns);
    if (self) self->published_cpu_ns += burnt_ns;
  } else if (self && !self->migrates && !cpu_handle_usable(self->handle)) {
    threads_own_cpu_ns(self);
  }
}

void threads_advance_clock(tracked_thread *self) {
  if (!cpu_timer_running()) threads_note_cpu_tick(self == threads_of_this_native_thread() ? self : NULL);
}
