#include "flight/scene.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "flight/growth.h"
#include "platform/vm_threads.h"
#include "pprof/encoder.h"
#include "store/label_names.h"
#include "threads/in_flight.h"
#include "threads/threads.h"

// A younger request is left for the next scan, so no stack is read in a server whose requests are all short.
#define LEAST_AGE_NS (100 * MILLISECOND_NS)
// A thread is recorded if it holds the GVL, or has used more than 1/BUSY_DIVISOR of a core since the previous scan.
enum { BUSY_DIVISOR = 10, BUSY_LIMIT = 16, WAITER_LIMIT = 256 };
enum { SUBJECT_LIMIT = RECORD_REQUEST_LIMIT + BUSY_LIMIT, SHALLOW_DEPTH = 8 };
// A change in RSS of up to 1/RSS_DIVISOR is ignored.
enum { RSS_DIVISOR = 50 };

// A subject is a request or a busy thread. For a busy thread, `slot` is -1.
typedef struct {
  in_flight_request request;
  int slot;
  uint64_t hash;
  int64_t cpu_ns;   // the CPU time that its thread has used since `since_ns`
  int64_t since_ns; // every scan since this time has found the same stack
} subject;

typedef struct {
  vm_thread thread;
  int64_t id;
  int64_t cpu_ns;
  int64_t gained_ns; // the CPU time used since the previous scan
} thread_reading;

static struct {
  int64_t at_ns;
  subject subjects[SUBJECT_LIMIT];
  int count;
  growth_summary rss;
} now, before;

static stack_text stacks[SUBJECT_LIMIT + GROWTH_STACK_LIMIT];
static int64_t grown_bytes[GROWTH_STACK_LIMIT];
static int grown_count;
static int64_t written_rss_bytes;
static vm_thread holder, waiters[WAITER_LIMIT];
static int waiter_count;
static buffer readings; // an array of thread_reading, indexed by the thread's slot

// If there are more requests than the record can hold, the oldest are kept.
static void find_requests(void) {
  in_flight_request found;
  for (int slot = 0; in_flight_next(&slot, &found); slot++) {
    if (!found.endpoint[0] || now.at_ns - found.started_ns < LEAST_AGE_NS) continue;
    subject *place = now.subjects;
    if (now.count < RECORD_REQUEST_LIMIT) {
      place += now.count++;
    } else {
      for (subject *each = place; each < now.subjects + now.count; each++) {
        if (each->request.started_ns > place->request.started_ns) place = each;
      }
      if (place->request.started_ns < found.started_ns) continue;
    }
    *place = (subject){.request = found, .slot = slot};
  }
}

static bool is_listed(vm_thread thread) {
  for (int at = 0; at < now.count; at++) {
    if (now.subjects[at].request.thread == thread) return true;
  }
  return false;
}

static thread_reading *reading_at(uint32_t slot) {
  while (readings.length <= slot * sizeof(thread_reading)) {
    if (!buffer_append(&readings, &(thread_reading){0}, sizeof(thread_reading))) return NULL;
  }
  return (thread_reading *)readings.bytes + slot;
}

static thread_reading reading_of(vm_thread thread) {
  for (size_t at = 0; at < readings.length / sizeof(thread_reading); at++) {
    if (((thread_reading *)readings.bytes)[at].thread == thread) return ((thread_reading *)readings.bytes)[at];
  }
  return (thread_reading){0};
}

static bool is_busy(thread_reading reading) { return reading.gained_ns > (now.at_ns - before.at_ns) / BUSY_DIVISOR; }

// Threads that serve short requests are skipped, because their stacks would be out of date long before the next scan.
static void find_busy_threads(void) {
  int limit = now.count + BUSY_LIMIT;
  THREADS_EACH(thread) {
    thread_reading *last = reading_at(thread_slot(thread));
    if (!last) break;
    thread_reading fresh = {thread_vm(thread), thread_id(thread), threads_other_cpu_ns(thread), 0};
    if (last->thread == fresh.thread && last->cpu_ns >= 0) fresh.gained_ns = max_ns(0, fresh.cpu_ns - last->cpu_ns);
    *last = fresh;
    if (!fresh.thread || !(is_busy(fresh) || fresh.thread == holder) || now.count == limit) continue;
    if (!is_listed(fresh.thread) && !in_flight_is_server(fresh.thread))
      now.subjects[now.count++] = (subject){.request = {.thread = fresh.thread}, .slot = -1};
  }
  in_flight_forget_servers();
}

static void date_stack(subject *self, const stack_text *stack) {
  self->hash = stack->hash;
  self->since_ns = max_ns(self->request.started_ns, now.at_ns - LEAST_AGE_NS);
  int64_t gained_ns = stack->is_current || !stack->hash ? reading_of(stack->thread).gained_ns : 0;
  self->cpu_ns = share_ns(gained_ns, now.at_ns - self->since_ns, max_ns(LEAST_AGE_NS, now.at_ns - before.at_ns));
  for (const subject *each = before.subjects; each < before.subjects + before.count; each++) {
    if (each->request.thread != self->request.thread || each->request.started_ns != self->request.started_ns ||
        each->hash != self->hash)
      continue;
    self->since_ns = each->since_ns;
    self->cpu_ns = each->cpu_ns + gained_ns;
  }
}

bool scene_scan(int64_t now_ns) {
  before = now;
  now.at_ns = now_ns;
  now.count = 0;
  now.rss = growth_measure(now_ns);
  holder = vm_threads_gvl_holder();
  find_requests();
  find_busy_threads();
  waiter_count = now.count > 0 ? vm_threads_gvl_waiters(waiters, WAITER_LIMIT) : 0;
  for (int at = 0; at < now.count; at++)
    stacks[at] = (stack_text){.thread = now.subjects[at].request.thread, .fiber = now.subjects[at].request.fiber};
  bool has_grown = now.rss.to_bytes - now.rss.from_bytes > now.rss.to_bytes / RSS_DIVISOR;
  grown_count = has_grown ? growth_stacks(now_ns - now.rss.span_ns, stacks + now.count, grown_bytes) : 0;
  stack_text_read(stacks, now.count + grown_count);
  for (int at = 0; at < now.count; at++) date_stack(&now.subjects[at], &stacks[at]);
  return now.count > 0;
}

void scene_release(void) { stack_text_release(); }

bool scene_is_unchanged(void) {
  return now.count == 0 && before.count == 0 && now.rss.from_bytes == before.rss.from_bytes &&
         llabs(now.rss.to_bytes - written_rss_bytes) <= written_rss_bytes / RSS_DIVISOR;
}

static thread_state state_of(const stack_text *stack) {
  if (stack->hash && !stack->is_current) return STATE_FIBER_WAIT;
  for (int at = 0; at < waiter_count; at++) {
    if (waiters[at] == stack->thread) return STATE_GVL_WAIT;
  }
  return is_busy(reading_of(stack->thread)) ? STATE_RUNNING : STATE_BLOCKED;
}

static void add_subject(document *target, int index, int depth, int64_t saved_ns, unsigned times) {
  const subject *self = &now.subjects[index];
  const stack_text *stack = &stacks[index];
  document_label labels[STACK_TEXT_OWN_LABELS] = {
      stack_text_number(target, LABEL_KEY_TEXTS[KEY_THREAD_ID], reading_of(stack->thread).id),
      stack_text_label(target, LABEL_KEY_TEXTS[KEY_STATE], STATE_TEXTS[state_of(stack)]),
      stack_text_number(target, "unchanged_ns", now.at_ns - self->since_ns),
  };
  size_t count = 3;
  if (stack->thread == holder && stack->is_current) labels[count++] = stack_text_label(target, "gvl", "held");
  if (self->slot >= 0) {
    int64_t started_ns = self->request.started_ns;
    labels[count++] = stack_text_label(target, LABEL_KEY_TEXTS[KEY_ENDPOINT], self->request.endpoint);
    labels[count++] = stack_text_number(target, LABEL_KEY_TEXTS[KEY_REQUEST_START], in_flight_epoch_ns(started_ns));
    labels[count++] = stack_text_number(target, LABEL_KEY_TEXTS[KEY_UNFINISHED], now.at_ns - started_ns);
  }
  int64_t wall_ns = max_ns(0, now.at_ns - max_ns(self->since_ns, saved_ns));
  int64_t cpu_ns = min_ns(wall_ns, share_ns(self->cpu_ns, wall_ns, now.at_ns - self->since_ns));
  int64_t values[] = {1, 0, times & SCENE_CPU ? cpu_ns : wall_ns, wall_ns};
  stack_text_add_sample(stack, target, depth, values, labels, count);
}

static bool encode(int depth, int64_t saved_ns, unsigned times, buffer *body) {
  document *target = document_new();
  if (!target) return false;
  document_add_sample_type(target, "samples", "count");
  document_add_sample_type(target, "rss_growth", "bytes");
  if (times & SCENE_CPU) document_add_sample_type(target, "cpu", "nanoseconds");
  if (times & SCENE_WALL) document_add_sample_type(target, "wall", "nanoseconds");
  document_set_window(target, clock_epoch_ns() - (clock_wall_ns() - now.at_ns), 0);
  char facts[128];
  (void)snprintf(facts, sizeof facts, "pid %d rss %lld %lld %lld", (int)getpid(), (long long)now.rss.from_bytes,
                 (long long)now.rss.to_bytes, (long long)now.rss.span_ns);
  document_add_comment(target, facts);
  for (int at = 0; at < now.count; at++) add_subject(target, at, depth, saved_ns, times);
  for (int at = 0; at < grown_count; at++)
    stack_text_add_sample(&stacks[now.count + at], target, depth, (int64_t[]){0, grown_bytes[at], 0, 0}, NULL, 0);
  buffer_clear(body);
  bool encoded = !document_failed(target) && document_encode(target, body);
  document_free(target);
  return encoded && body->length <= RECORD_BODY_LIMIT_BYTES;
}

bool scene_encode(int64_t saved_ns, unsigned times, buffer *body) {
  written_rss_bytes = now.rss.to_bytes;
  return encode(STACK_TEXT_DEPTH, saved_ns, times, body) || encode(SHALLOW_DEPTH, saved_ns, times, body);
}

void scene_list_running(record_status *status) {
  for (int at = 0; at < now.count && now.subjects[at].slot >= 0; at++) {
    const subject *each = &now.subjects[at];
    if (in_flight_watch(each->slot, each->request.started_ns))
      status->running[at] = in_flight_epoch_ns(each->request.started_ns);
  }
}

// The buffer is leaked instead of freed, because the parent's watchdog may have been reallocating it.
void scene_forget_parent(void) {
  now.count = 0;
  readings = (buffer){0};
}
