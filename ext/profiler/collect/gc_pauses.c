#include "collect/gc_pauses.h"

#include <ruby.h>
#include <ruby/debug.h>

#include "platform/clock.h"
#include "platform/objects.h"
#include "platform/vm.h"

#define HOOKED_EVENTS                                                                                                  \
  (RUBY_INTERNAL_EVENT_GC_ENTER | RUBY_INTERNAL_EVENT_GC_EXIT | RUBY_INTERNAL_EVENT_GC_START |                         \
   RUBY_INTERNAL_EVENT_GC_END_SWEEP)

static const char *const REASONS[] = {"newobj", "malloc", "method", "capi", "stress"};
enum { REASON_COUNT = sizeof REASONS / sizeof *REASONS };

// Static symbols, which the GC neither frees nor moves.
static VALUE reason_symbols[REASON_COUNT], gc_by_symbol;

static unsigned long holders;
static bool hooked, retired;
static gc_pause_listener *pause_listener;
static gc_collection_listener *collection_listener;

static struct {
  size_t gc_count;          // what rb_gc_count returns if no collection was missed
  int64_t entered_ns;       // when the pause began, or 0 outside one
  int64_t charged_ns;       // up to when the pause has been added to a collection
  gc_pause pause;           // the pause under way
  gc_collection collection; // the collection under way; its reason is NULL if there is none
  bool swept;               // that collection ends with this pause
} seen;

// Runs in the GC hook.
static const char *latest_reason(void) {
  VALUE symbol = rb_gc_latest_gc_info(gc_by_symbol);
  for (int index = 0; index < REASON_COUNT; index++) {
    if (symbol == reason_symbols[index]) return REASONS[index];
  }
  return "unknown";
}

// Runs in the GC hook. Adds the pause so far to the collection, and reports the collection if it is over.
static void charge_collection(int64_t now_ns) {
  seen.collection.duration_ns += now_ns - seen.charged_ns;
  seen.charged_ns = now_ns;
  if (!seen.swept) return;
  seen.collection.end_ns = now_ns;
  if (seen.collection.reason && collection_listener) collection_listener(&seen.collection);
  seen.collection.reason = NULL;
  seen.swept = false;
}

// Runs in the GC hook.
static void start_collection(void) {
  if (seen.swept) charge_collection(clock_wall_ns());
  bool major = objects_collection_is_major();
  seen.collection = (gc_collection){.reason = latest_reason(), .major = major};
  seen.pause.major_starts += major;
  seen.pause.minor_starts += !major;
  seen.gc_count++;
}

// Runs in the GC hook.
static void end_pause(void) {
  int64_t now_ns = clock_wall_ns();
  charge_collection(now_ns);
  seen.pause.duration_ns = now_ns - seen.entered_ns;
  seen.entered_ns = 0;
  if (pause_listener) pause_listener(&seen.pause);
}

// The GC hook.
static void on_gc_event(VM_HOOK_PARAMETERS) {
  if (event == RUBY_INTERNAL_EVENT_GC_ENTER) {
    seen.pause = (gc_pause){0};
    seen.entered_ns = seen.charged_ns = clock_wall_ns();
    return;
  }
  if (seen.entered_ns == 0) return;
  if (event == RUBY_INTERNAL_EVENT_GC_START) start_collection();
  if (event == RUBY_INTERNAL_EVENT_GC_END_SWEEP) seen.swept = true;
  if (event == RUBY_INTERNAL_EVENT_GC_EXIT) end_pause();
}

static void set_hooked(bool wanted) {
  if (wanted == hooked) return;
  if (wanted) {
    memset(&seen, 0, sizeof seen);
    rb_add_event_hook(on_gc_event, HOOKED_EVENTS, Qnil);
    seen.gc_count = rb_gc_count();
  } else {
    rb_remove_event_hook(on_gc_event);
  }
  hooked = wanted;
}

void gc_pauses_init(void) {
  for (int index = 0; index < REASON_COUNT; index++) reason_symbols[index] = ID2SYM(rb_intern(REASONS[index]));
  gc_by_symbol = ID2SYM(rb_intern("gc_by"));
  // The first call interns symbols, which the hook must not do.
  rb_gc_latest_gc_info(gc_by_symbol);
}

void gc_pauses_acquire(void) {
  gc_pauses_repair();
  set_hooked(!retired);
  holders++;
}

void gc_pauses_release(void) {
  if (holders > 0 && --holders == 0) set_hooked(false);
}

void gc_pauses_on_pause(gc_pause_listener *listener) { pause_listener = listener; }

void gc_pauses_on_collection(gc_collection_listener *listener) { collection_listener = listener; }

void gc_pauses_repair(void) {
  if (!hooked || seen.gc_count == rb_gc_count()) return;
  set_hooked(false);
  set_hooked(true);
}

void gc_pauses_retire(void) {
  retired = true;
  set_hooked(false);
}

bool gc_pauses_retired(void) { return retired; }
