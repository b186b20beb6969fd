// Ruby's NEWOBJ and FREEOBJ hooks, which are on only while a session wants allocations or the live heap.
// Each allocation is counted for its thread. A sampled one goes into the window and the heap of each such session.
// Call every function with the GVL, in the main Ractor, outside VM hooks. They call no Ruby.
#pragma once

#include "session/session.h"

// At load.
void allocations_define(VALUE profiler, VALUE native);

// After a session has joined the running ones. Its first allocations are all sampled.
void allocations_add_session(session *added);
// After a session has left them.
void allocations_follow_sessions(void);

// In the job and at each flush. Keeps the pace in step with the program, and turns the hooks on again if allocations
// went unseen: Ruby 3.x turns them off when it frees a Ractor.
void allocations_review(void);
// The first half of that, which also works in the RESUMED hook.
void allocations_review_pace(void);
