// The profiler's own label keys, and the values of "state". Ruby gets them as constants of Labels and States.
#pragma once

// clang-format off
#define LABEL_KEYS(X) \
  X(THREAD_ID, "thread id") X(THREAD_NAME, "thread name") X(STATE, "state") X(PID, "pid") \
  X(SPAN_ID, "span id") X(ROOT_SPAN_ID, "local root span id") X(ENDPOINT, "trace endpoint") \
  X(ALLOCATION_CLASS, "allocation class") X(END_TIMESTAMP, "end_timestamp_ns") X(DROPPED, "labels dropped") \
  X(GC_DURATION, "gc duration_ns") X(GC_REASON, "gc reason") X(GC_TYPE, "gc type") \
  X(REQUEST_DURATION, "request duration_ns") X(SLOW_REQUEST, "slow request duration_ns") X(STATEMENT, "statement") \
  X(RACTOR_ID, "ractor id") X(TRACE_ID, "trace id") X(REPEATS, "repeats in a request") \
  X(REQUEST_FAILED, "request failed") X(HOLDS, "holds") X(REQUEST_START, "request start_ns") \
  X(UNFINISHED, "unfinished request age_ns")
#define THREAD_STATES(X) \
  X(RUNNING, "running") X(GC, "gc") X(BLOCKED, "blocked") X(GVL_WAIT, "waiting for gvl") X(CPU_WAIT, "waiting for cpu") \
  X(FIBER_WAIT, "waiting in a fiber")
#define HELD_KINDS(X) X(GVL, "gvl") X(LOCK, "lock") X(POOL, "pool")
// clang-format on

#define AS_KEY(name, text) KEY_##name,
#define AS_STATE(name, text) STATE_##name,
#define AS_HELD(name, text) HELD_##name,
#define AS_TEXT(name, text) text,

// A program may not set the keys up to and including DROPPED. It may set the others, which only some samples have.
typedef enum { LABEL_KEYS(AS_KEY) KEY_RESERVED_COUNT = KEY_GC_DURATION } label_key;
typedef enum { STATE_NONE, THREAD_STATES(AS_STATE) } thread_state;
typedef enum { HELD_NOTHING, HELD_KINDS(AS_HELD) } held_kind; // the values of "holds"

static const char *const LABEL_KEY_TEXTS[] = {LABEL_KEYS(AS_TEXT)};
static const char *const STATE_TEXTS[] = {"", THREAD_STATES(AS_TEXT)};
static const char *const HELD_TEXTS[] = {"", HELD_KINDS(AS_TEXT)};
