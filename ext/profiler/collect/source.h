// The interface between the sampler and a source of samples. A source leaves out the functions that it does not need,
// keeps its state for each thread in threads/thread_state.h, and is listed in collect/sources.c.
#pragma once

#include "session/sessions.h"

// All functions but `after_fork` run with the GVL.
// `change_mode`, `begin_thread`, `end_thread`, `cut` and `mark` also hold the sampler's lock, and the last three of
// those hold platform/gc_lock.h too.
// Only `begin_thread`, `end_thread` and `mark` can run in another Ractor.
// Only `init`, `prepare`, `discover` and `prepare_cut` may call Ruby. `settle`, and `poll` in the job, may allocate.
typedef struct {
  void (*init)(void);                     // at load
  void (*prepare)(const session *added);  // before a session starts
  void (*start)(const session *added);    // after it has joined the running sessions
  void (*discover)(const session *added); // once the existing threads are tracked, and before a cut
  void (*stop)(const session *removed);   // after it has left the running sessions
  void (*change_mode)(void);              // before `start` or `stop`, as a run begins or `vm_stacks_are_read` changes
  void (*begin_thread)(tracked_thread *added); // a thread is tracked from now on
  void (*end_thread)(tracked_thread *ended);   // its meters are final, and the sessions still cover it
  void (*poll)(bool in_job);                   // periodically, in the job or else in the RESUMED hook
  void (*prepare_cut)(void);                   // before a window ends: do the slow part of `cut`
  void (*settle)(void);                        // before a session starts or a window ends: record all that is pending
  void (*cut)(session *cut, int64_t now_ns);   // as it ends: record what is still going on
  void (*mark)(void);                          // during a collection
  void (*after_fork)(void);                    // in the child, inside fork: only reset flags and locks
} source;

// The array ends with NULL.
extern const source *const sources[];

#define SOURCES_CALL(function, ...)                                                                                    \
  for (const source *const *each_source = sources; *each_source; each_source++)                                        \
    if ((*each_source)->function) (*each_source)->function(__VA_ARGS__)
