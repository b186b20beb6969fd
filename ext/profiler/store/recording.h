// A recording holds one window of one session: rows of values, summed by stack, labels, thread and state as samples
// arrive. Every table has a limit, and time that does not fit is kept under a marker frame.
// Everything here needs the GVL and calls no Ruby, so it works in the job and in VM hooks.
#pragma once

#include <stdbool.h>

#include "store/counts.h"
#include "store/heap_snapshot.h"
#include "store/label_names.h"
#include "store/label_sets.h"
#include "store/rss_series.h"
#include "store/stack_tree.h"

typedef enum {
  VALUE_SAMPLES,
  VALUE_CPU,
  VALUE_WALL,
  VALUE_DELAY,
  VALUE_ALLOC_OBJECTS,
  VALUE_ALLOC_SPACE,
  VALUE_RSS_GROWTH,
  // These come from the live heap and are not stored in rows. They are in the order of heap_value.
  VALUE_INUSE_OBJECTS,
  VALUE_INUSE_SPACE,
  VALUE_PEAK_SPACE,
  VALUE_COUNT
} value_type;
enum { ROW_VALUE_COUNT = VALUE_INUSE_OBJECTS };

// Special values for a row's stack, which need no node in the tree.
#define STACK_OVERFLOW TABLE_NONE
#define STACK_BETWEEN_SAMPLES (TABLE_NONE - 2)
#define STACK_OTHER_THREADS (TABLE_NONE - 3)

// Stands for every thread that has no entry of its own.
#define THREAD_OTHER TABLE_NONE

typedef struct {
  int64_t end_ns;     // on the wall clock; 0 without a timeline
  uint32_t stack;     // from `stacks`, or a special value
  uint32_t labels;    // from `labels`
  uint32_t thread;    // from `recording_thread`
  uint8_t state;      // a thread_state
  uint8_t held;       // a held_kind, in a row of delay
  uint16_t allocated; // from `recording_class`; 0 in a row of time
} row_key;

typedef struct {
  row_key key;
  int64_t values[ROW_VALUE_COUNT];
} row;

typedef struct {
  int64_t id;      // the key
  VALUE thread;    // until the name is known, then nil
  uint32_t name;   // in `thread_names`, or TABLE_NONE
  uint32_t origin; // a hash of the line that started it; 0 if unknown
  uint32_t ractor; // 0 for the main one
} recorded_thread;

typedef struct {
  int64_t end_ns; // on the wall clock
  int64_t duration_ns;
  const char *reason; // static text
  uint32_t thread;
  uint32_t major;
} recorded_collection;

typedef struct {
  VALUE klass;   // the key: a class, or the type of an internal object as a Fixnum
  uint32_t name; // in the document, once it is named
} recorded_class;

typedef struct {
  unsigned value_types; // one bit for each value_type that is recorded
  int max_depth;
  bool timeline;
  bool gc;        // whether GC time is reported separately
  bool gvl_waits; // likewise for waiting for the GVL
  int64_t interval_ns;
} recording_settings;

typedef struct {
  recording_settings settings;
  int64_t started_ns;        // on the wall clock
  int64_t started_epoch_ns;  // the same moment
  int64_t session_epoch_ns;  // when the session's first window began
  int64_t ended_ns;          // on the wall clock
  int64_t interval_ns;       // the sampler's current interval; 0 until it is noted
  int64_t interval_noted_ns; // on the wall clock
  double intervals;          // how many intervals had passed by then
  stack_tree stacks;
  label_sets labels;
  counts counts;
  table rows;                        // row
  table threads;                     // recorded_thread
  pool thread_names;                 // UTF-8
  table collections;                 // recorded_collection, with a timeline
  table classes;                     // recorded_class
  heap_snapshot *live_heap;          // the live heap at its end, or NULL
  table sampled_stacks;              // see store/short_threads.h
  table leaves;                      // each sampled stack once, and whether it had a trace
  uint32_t traced_stacks;            // how many of those had a trace
  bool has_ractors;                  // whether some thread is outside the main Ractor
  uint64_t dropped;                  // samples that lost their stack or their labels
  int64_t cpu_ns;                    // the sum over all rows
  int64_t unplaced[ROW_VALUE_COUNT]; // values that found no row at all
  rss_series rss;
  int64_t placed_growth;        // the sum of VALUE_RSS_GROWTH over all rows
  sampling_error objects_error; // of VALUE_ALLOC_OBJECTS
  sampling_error space_error;   // of VALUE_ALLOC_SPACE
  bool lacks_blocks;            // malloc blocks were wanted, but the hooks were off
} recording;

// Returns NULL when out of memory.
recording *recording_new(recording_settings settings, int64_t now_ns);
void recording_free(recording *self);
void recording_mark(const recording *self);
size_t recording_bytes(const recording *self);

// Notes that the sampler runs at this interval from now on.
void recording_note_interval(recording *self, int64_t interval_ns, int64_t now_ns);
// Returns the mean interval. It differs from the requested one if the governor or another session changed that.
int64_t recording_period_ns(const recording *self);

uint32_t recording_thread(recording *self, int64_t id, VALUE thread, uint32_t origin);
// Adds a thread of another Ractor. We cannot ask such a thread for its name, so it is named after its Ractor.
uint32_t recording_ractor_thread(recording *self, int64_t id, uint32_t ractor);
// Sets the name, and drops the reference to the Thread. `name` is a String in UTF-8, or nil.
void recording_name_thread(recording *self, uint32_t thread, VALUE name);

// Returns the class's index in `classes` plus one, or 0 if that table is full.
uint16_t recording_class(recording *self, VALUE klass);

// Always returns an index that `recording_add` accepts. Past a limit, it is the index of a less detailed row.
uint32_t recording_row(recording *self, row_key key);
void recording_add(recording *self, uint32_t row_index, value_type type, int64_t amount);

void recording_add_collection(recording *self, uint32_t thread, recorded_collection collection);

void recording_start_rss(recording *self, rss_reading first);
// Returns how far RSS has risen above the window's first reading, minus the growth that rows already have.
static inline int64_t recording_unplaced_growth(const recording *self) {
  return self->rss.peak_bytes - self->rss.first.bytes - self->placed_growth;
}

static inline bool recording_has(const recording *self, value_type type) {
  return (self->settings.value_types & (1U << type)) != 0;
}
