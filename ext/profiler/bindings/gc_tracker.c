// Counts GC pauses over stretches of a program, for Profiler::GCTracker. It does not need the sampler.
// The hook only advances running totals; a measurement is the difference between two readings of them.
// So a pause costs the same however many measurements are open.
// Everything here runs with the GVL; the functions marked so run inside the GC hook.
#include "bindings/bindings.h"

#include "collect/gc_pauses.h"

enum {
  // Records that one fiber may hold open. Past it the outer half is dropped, so forgetting to end them leaks nothing.
  RECORD_LIMIT = 1 << 17,
  // Filling `peaks` takes this many pauses in a row that each are shorter than the last.
  PEAK_LIMIT = 1024,
};

typedef struct {
  uint64_t pauses;
  uint64_t duration_ns;
} tally;

typedef struct {
  tally all;
  uint64_t minor_collections;
  uint64_t major_collections;
} totals;

typedef struct {
  uint64_t number; // which pause, counting from 1
  uint64_t duration_ns;
} peak;

typedef struct {
  VALUE fiber;    // the owner: libraries copy fiber-local variables into other threads
  tally own;      // pauses that this fiber set off
  tally *records; // `while_enabled` at the start of each open record, outermost first
  size_t depth;
  size_t capacity;
} fiber_state;

static bool enabled;
static totals while_hooked;
static tally while_enabled;
// Each pause that no later one has equalled, oldest and longest first.
static peak peaks[PEAK_LIMIT];
static size_t peak_count;
static ID fiber_state_key;

static void fiber_state_mark(void *state) { rb_gc_mark(((fiber_state *)state)->fiber); }

static void fiber_state_free(void *state) {
  ruby_xfree(((fiber_state *)state)->records);
  ruby_xfree(state);
}

static size_t fiber_state_size(const void *state) {
  return sizeof(fiber_state) + (((const fiber_state *)state)->capacity * sizeof(tally));
}

static const rb_data_type_t fiber_state_type = {
    .wrap_struct_name = "Profiler::GCTracker fiber state",
    .function = {.dmark = fiber_state_mark, .dfree = fiber_state_free, .dsize = fiber_state_size},
    .flags = RUBY_TYPED_FREE_IMMEDIATELY,
};

// Safe in the GC hook, unlike rb_fiber_current, which can allocate.
static VALUE stored_fiber_state(void) {
  VALUE object = rb_thread_local_aref(rb_thread_current(), fiber_state_key);
  return rb_typeddata_is_kind_of(object, &fiber_state_type) ? object : Qnil;
}

static VALUE current_fiber_state(void) {
  VALUE fiber = rb_fiber_current();
  VALUE object = stored_fiber_state();
  if (!NIL_P(object) && ((fiber_state *)RTYPEDDATA_DATA(object))->fiber == fiber) return object;

  fiber_state *state = NULL;
  object = TypedData_Make_Struct(rb_cObject, fiber_state, &fiber_state_type, state);
  state->fiber = fiber;
  rb_thread_local_aset(rb_thread_current(), fiber_state_key, object);
  return object;
}

// GC hook.
static void add_pause(tally *sum, uint64_t duration_ns) {
  sum->pauses++;
  sum->duration_ns += duration_ns;
}

// GC hook.
static void add_peak(peak latest) {
  while (peak_count > 0 && peaks[peak_count - 1].duration_ns <= latest.duration_ns) peak_count--;
  if (peak_count < PEAK_LIMIT) {
    peaks[peak_count++] = latest;
  } else {
    peaks[PEAK_LIMIT - 1].number = latest.number;
  }
}

// GC hook.
static void on_pause(const gc_pause *pause) {
  uint64_t duration_ns = (uint64_t)pause->duration_ns;
  add_pause(&while_hooked.all, duration_ns);
  while_hooked.minor_collections += pause->minor_starts;
  while_hooked.major_collections += pause->major_starts;
  add_peak((peak){while_hooked.all.pauses, duration_ns});
  if (enabled) add_pause(&while_enabled, duration_ns);

  VALUE object = stored_fiber_state();
  if (!NIL_P(object)) add_pause(&((fiber_state *)RTYPEDDATA_DATA(object))->own, duration_ns);
}

static uint64_t longest_pause_after(uint64_t number) {
  uint64_t longest_ns = 0;
  for (size_t at = peak_count; at > 0 && peaks[at - 1].number > number; at--) longest_ns = peaks[at - 1].duration_ns;
  return longest_ns;
}

static tally since(tally start, tally now) {
  return (tally){now.pauses - start.pauses, now.duration_ns - start.duration_ns};
}

static VALUE tracker_enabled(RB_UNUSED_VAR(VALUE self)) { return enabled && !gc_pauses_retired() ? Qtrue : Qfalse; }

static VALUE tracker_enable(VALUE self) {
  if (!enabled) gc_pauses_acquire();
  enabled = true;
  return tracker_enabled(self);
}

static VALUE tracker_disable(RB_UNUSED_VAR(VALUE self)) {
  if (enabled) gc_pauses_release();
  enabled = false;
  return Qtrue;
}

static void make_room_for_record(fiber_state *state) {
  if (state->depth < state->capacity) return;
  if (state->capacity == RECORD_LIMIT) {
    state->depth = RECORD_LIMIT / 2;
    MEMCPY(state->records, state->records + state->depth, tally, state->depth);
    return;
  }
  size_t capacity = state->capacity ? state->capacity * 2 : 4;
  REALLOC_N(state->records, tally, capacity);
  state->capacity = capacity;
}

static VALUE tracker_start_record(VALUE self) {
  if (!RTEST(tracker_enabled(self))) return Qfalse;
  gc_pauses_repair();
  fiber_state *state = RTYPEDDATA_DATA(current_fiber_state());
  make_room_for_record(state);
  state->records[state->depth++] = while_enabled;
  return Qtrue;
}

static VALUE tracker_end_record(RB_UNUSED_VAR(VALUE self)) {
  fiber_state *state = RTYPEDDATA_DATA(current_fiber_state());
  if (state->depth == 0) return Qnil;
  tally record = since(state->records[--state->depth], while_enabled);
  return rb_assoc_new(ULL2NUM(record.pauses), ULL2NUM(record.duration_ns));
}

static VALUE yield_and_measure(VALUE object) {
  const fiber_state *state = RTYPEDDATA_DATA(object);
  totals start = while_hooked;
  tally own_start = state->own;
  rb_yield_values(0);
  if (gc_pauses_retired()) return Qnil;

  // Read everything before the first allocation, which can itself pause.
  totals end = while_hooked;
  tally all = since(start.all, end.all);
  tally own = since(own_start, state->own);
  uint64_t longest_ns = longest_pause_after(start.all.pauses);
  RB_GC_GUARD(object);
  return rb_ary_new_from_args(7, ULL2NUM(all.pauses), ULL2NUM(all.duration_ns), ULL2NUM(longest_ns),
                              ULL2NUM(end.minor_collections - start.minor_collections),
                              ULL2NUM(end.major_collections - start.major_collections), ULL2NUM(own.pauses),
                              ULL2NUM(own.duration_ns));
}

static VALUE release_hook(RB_UNUSED_VAR(VALUE unused)) {
  gc_pauses_release();
  return Qnil;
}

// Yields, and returns the members of a GCTracker::Report, or nil if the hook is retired.
static VALUE tracker_measure(RB_UNUSED_VAR(VALUE self)) {
  VALUE object = current_fiber_state();
  gc_pauses_acquire();
  return rb_ensure(yield_and_measure, object, release_hook, Qnil);
}

void gc_tracker_define(VALUE native) {
  fiber_state_key = rb_intern("__profiler_gc_tracker");
  gc_pauses_on_pause(on_pause);

  VALUE tracker = rb_define_module_under(native, "GCTracker");
  rb_define_singleton_method(tracker, "enable", tracker_enable, 0);
  rb_define_singleton_method(tracker, "disable", tracker_disable, 0);
  rb_define_singleton_method(tracker, "enabled?", tracker_enabled, 0);
  rb_define_singleton_method(tracker, "start_record", tracker_start_record, 0);
  rb_define_singleton_method(tracker, "end_record", tracker_end_record, 0);
  rb_define_singleton_method(tracker, "measure", tracker_measure, 0);
}
