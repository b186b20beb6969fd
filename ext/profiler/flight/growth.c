#include "flight/growth.h"

#include <pthread.h>
#include <string.h>

#include "base/random.h"
#include "platform/clock.h"
#include "platform/resident.h"

enum { READING_LIMIT = 128, KEPT_DEPTH = 96, PROBE_LIMIT = 4 };
#define HISTORY_NS (60 * SECOND_NS)

static struct {
  int64_t at_ns;
  int64_t bytes;
} readings[READING_LIMIT];
static size_t reading_count;

static void add_reading(int64_t now_ns, int64_t bytes) {
  readings[reading_count % READING_LIMIT].at_ns = now_ns;
  readings[reading_count++ % READING_LIMIT].bytes = bytes;
}

void growth_resume(int64_t now_ns) {
  add_reading(now_ns, reading_count > 0 ? readings[(reading_count - 1) % READING_LIMIT].bytes : resident_bytes());
}

growth_summary growth_measure(int64_t now_ns) {
  growth_summary summary = {.to_bytes = resident_bytes()};
  add_reading(now_ns, summary.from_bytes = summary.to_bytes);
  for (size_t back = 1; back < reading_count && back < READING_LIMIT; back++) {
    size_t at = (reading_count - 1 - back) % READING_LIMIT;
    if (now_ns - readings[at].at_ns > HISTORY_NS) break;
    // An earlier reading that is less than 1% lower is skipped, or the growth would seem slower than it was.
    if (readings[at].bytes < 0 || readings[at].bytes >= summary.from_bytes - (summary.from_bytes / 100)) continue;
    summary.from_bytes = readings[at].bytes;
    summary.span_ns = now_ns - readings[at].at_ns;
  }
  return summary;
}

typedef struct {
  int64_t bytes;
  int64_t at_ns; // when RSS last grew at this stack
  int depth;
  raw_frame frames[KEPT_DEPTH];
} place;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // guards `places`
static place places[GROWTH_STACK_LIMIT];

static bool is_at(const place *self, const raw_frame *frames, int depth) {
  for (int at = 0; at < depth && depth == self->depth; at++) {
    if (frames[at].pc != self->frames[at].pc || frames[at].method != self->frames[at].method) return false;
  }
  return depth == self->depth;
}

// When the table is full, a new stack is merged with the smallest entry. One of the two stacks is kept, with a
// probability in proportion to its bytes, so every line's share stays right on average.
static void add_place(const raw_frame *frames, int depth, int64_t bytes) {
  static uint64_t random_state = 1;
  int64_t now_ns = clock_wall_ns();
  place *chosen = places;
  for (place *each = places; each < places + GROWTH_STACK_LIMIT; each++) {
    if (each->bytes > 0 && now_ns - each->at_ns > HISTORY_NS) each->bytes = 0;
    if (!is_at(chosen, frames, depth) && (is_at(each, frames, depth) || each->bytes < chosen->bytes)) chosen = each;
  }
  chosen->bytes += bytes;
  chosen->at_ns = now_ns;
  if (random_below(&random_state, chosen->bytes) >= bytes) return;
  chosen->depth = depth;
  memcpy(chosen->frames, frames, depth * sizeof *frames);
}

// These are the latest copied stacks, which only the ticker uses. Few threads cause page faults at the same time.
static struct {
  vm_thread thread;
  place stack;
} probes[PROBE_LIMIT];

void growth_probe(vm_thread thread, const raw_frame *frames, int count) {
  static unsigned next;
  for (int at = 0; at < PROBE_LIMIT; at++) {
    if (probes[at].thread == thread) probes[at].thread = NULL;
  }
  if (count <= 0) return;
  next = (next + 1) % PROBE_LIMIT;
  int depth = probes[next].stack.depth = count < KEPT_DEPTH ? count : KEPT_DEPTH;
  memcpy(probes[next].stack.frames, frames + count - depth, depth * sizeof *frames);
  probes[next].thread = thread;
}

void growth_note(vm_thread thread, int64_t bytes) {
  for (int at = 0; at < PROBE_LIMIT; at++) {
    if (probes[at].thread != thread || pthread_mutex_trylock(&lock) != 0) continue;
    add_place(probes[at].stack.frames, probes[at].stack.depth, bytes);
    pthread_mutex_unlock(&lock);
  }
}

// The frames' objects are not kept alive. One that has been freed or moved since fails its check when it is read.
int growth_stacks(int64_t since_ns, stack_text *stacks, int64_t *bytes) {
  static place copies[GROWTH_STACK_LIMIT];
  int count = 0;
  pthread_mutex_lock(&lock);
  for (const place *each = places; each < places + GROWTH_STACK_LIMIT; each++) {
    if (each->bytes == 0 || each->at_ns < since_ns) continue;
    copies[count] = *each;
    bytes[count] = each->bytes;
    stacks[count] = (stack_text){.copied = copies[count].frames, .copied_count = each->depth};
    count++;
  }
  pthread_mutex_unlock(&lock);
  return count;
}

void growth_forget_parent(void) {
  pthread_mutex_init(&lock, NULL);
  reading_count = 0;
  for (place *each = places; each < places + GROWTH_STACK_LIMIT; each++) {
    if (each->bytes > 0) each->bytes = 0;
  }
}
