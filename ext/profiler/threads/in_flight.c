#include "threads/in_flight.h"

#include <string.h>

#include "platform/clock.h"
#include "platform/vm_stack.h"

enum { SLOTS_PER_WORD = 64, WORD_COUNT = IN_FLIGHT_LIMIT / SLOTS_PER_WORD, SERVER_BITS = 10, COPY_ATTEMPTS = 3 };

typedef struct {
  _Atomic uint32_t version; // odd while `request` is being written
  _Atomic bool is_watched;
  _Atomic int64_t started_ns; // 0 once it has ended
  const trace *owner;         // only compared
  in_flight_request request;
} entry;

struct in_flight_listener in_flight_listener;

static entry entries[IN_FLIGHT_LIMIT];
static _Atomic uint64_t taken[WORD_COUNT];
static _Atomic vm_thread servers[1 << SERVER_BITS];

static _Atomic vm_thread *server_of(vm_thread thread) {
  return &servers[((uintptr_t)thread * UINT64_C(0x9E3779B97F4A7C15)) >> (64U - SERVER_BITS)];
}

// Takes the lowest free slot, so that few pages are touched. Returns -1 if there is none.
static int take_slot(void) {
  for (int word = 0; word < WORD_COUNT; word++) {
    for (uint64_t bits = taken[word]; ~bits;) {
      int bit = __builtin_ctzll(~bits);
      if (atomic_compare_exchange_weak(&taken[word], &bits, bits | (UINT64_C(1) << bit)))
        return (word * SLOTS_PER_WORD) + bit;
    }
  }
  return -1;
}

// A slot that was assigned before a fork may belong to another trace in the child.
static entry *entry_of(const trace *listed) {
  entry *found = listed->in_flight_slot ? &entries[listed->in_flight_slot - 1] : NULL;
  return found && found->owner == listed ? found : NULL;
}

// ThreadSanitizer does not support fences.
__attribute__((no_sanitize("thread"))) static void advance(entry *self) {
  atomic_thread_fence(memory_order_release);
  atomic_store_explicit(&self->version, self->version + 1, memory_order_relaxed);
  atomic_thread_fence(memory_order_release);
}

static void copy_endpoint(entry *self, VALUE endpoint) {
  size_t length = NIL_P(endpoint) ? 0 : (size_t)RSTRING_LEN(endpoint);
  if (length >= IN_FLIGHT_ENDPOINT_BYTES) length = IN_FLIGHT_ENDPOINT_BYTES - 1;
  if (length > 0) memcpy(self->request.endpoint, RSTRING_PTR(endpoint), length);
  self->request.endpoint[length] = 0;
}

bool in_flight_enter(trace *entered) {
  int slot = entered->started_ns == 0 || entry_of(entered) ? -1 : take_slot();
  if (slot < 0) return false;
  entry *self = &entries[slot];
  vm_thread thread = vm_thread_of(rb_thread_current());
  entered->in_flight_slot = slot + 1;
  self->owner = entered;
  advance(self);
  self->request.started_ns = entered->started_ns;
  self->request.request = entered->request;
  self->request.thread = thread;
  self->request.fiber = vm_layout.has_stacks ? vm_fiber_of(thread) : NULL;
  copy_endpoint(self, entered->endpoint);
  advance(self);
  atomic_store_explicit(server_of(thread), thread, memory_order_relaxed);
  self->started_ns = entered->started_ns;
  if (in_flight_listener.wants_beginnings) in_flight_listener.on_begin();
  return true;
}

void in_flight_rename(const trace *renamed) {
  entry *self = entry_of(renamed);
  if (!self) return;
  advance(self);
  copy_endpoint(self, renamed->endpoint);
  advance(self);
}

void in_flight_leave(trace *left) {
  entry *self = entry_of(left);
  if (!self) return;
  uint32_t slot = left->in_flight_slot - 1;
  left->in_flight_slot = 0;
  self->owner = NULL;
  self->started_ns = 0;
  bool was_watched = self->is_watched && atomic_exchange(&self->is_watched, false);
  taken[slot / SLOTS_PER_WORD] &= ~(UINT64_C(1) << (slot % SLOTS_PER_WORD));
  if (was_watched) in_flight_listener.on_end();
}

static bool is_taken(int slot) { return (taken[slot / SLOTS_PER_WORD] >> (slot % SLOTS_PER_WORD)) & 1U; }

void in_flight_forget_parent(void) {
  for (int word = 0; word < WORD_COUNT; word++) {
    for (int slot = word * SLOTS_PER_WORD; taken[word] && slot < (word + 1) * SLOTS_PER_WORD; slot++) {
      if (is_taken(slot)) entries[slot] = (entry){0};
    }
    taken[word] = 0;
  }
}

// This is the reader of a seqlock. It races with the writer on purpose, and the version shows whether the copy is torn.
__attribute__((no_sanitize("thread"))) static bool copy_request(const entry *self, in_flight_request *copy) {
  for (int attempt = 0; attempt < COPY_ATTEMPTS; attempt++) {
    uint32_t version = self->version;
    *copy = self->request;
    atomic_thread_fence(memory_order_acquire);
    if (version % 2 == 0 && version == self->version) return copy->started_ns == self->started_ns;
  }
  return false;
}

bool in_flight_next(int *slot, in_flight_request *copy) {
  for (; *slot < IN_FLIGHT_LIMIT; ++*slot) {
    if (!taken[*slot / SLOTS_PER_WORD]) *slot |= SLOTS_PER_WORD - 1;
    if (is_taken(*slot) && copy_request(&entries[*slot], copy)) return true;
  }
  return false;
}

bool in_flight_any(void) {
  for (int word = 0; word < WORD_COUNT; word++) {
    if (taken[word]) return true;
  }
  return false;
}

bool in_flight_watch(int slot, int64_t started_ns) {
  if (entries[slot].started_ns != started_ns) return false;
  entries[slot].is_watched = true;
  return entries[slot].started_ns == started_ns;
}

bool in_flight_is_server(vm_thread thread) { return *server_of(thread) == thread; }

void in_flight_forget_servers(void) {
  for (size_t at = 0; at < sizeof servers / sizeof *servers; at++) {
    if (atomic_load_explicit(&servers[at], memory_order_relaxed)) servers[at] = NULL;
  }
}

int64_t in_flight_epoch_ns(int64_t started_ns) {
  static _Atomic int64_t offset_ns;
  if (!offset_ns) atomic_compare_exchange_strong(&offset_ns, &(int64_t){0}, clock_epoch_ns() - clock_wall_ns());
  return started_ns + offset_ns;
}
