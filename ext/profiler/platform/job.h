// The one postponed job: Ruby runs it with the GVL at a safepoint of the thread that asked for it or, when a native
// thread asked, of the thread that ran last. Requests merge, and any other flagged thread may run it instead.
#pragma once

// At load.
void job_init(void (*run)(void));
// With the GVL. `run` is called after the job's own function, each time. It may release the GVL.
void job_follow_with(void (*run)(void));
// On a Ruby thread, with or without the GVL, and in its signal handler. Any other thread must hold platform/gc_lock.h,
// since Ruby writes to the fiber that ran last, and a collection could free that fiber.
void job_request(void);
// In a forked child.
void job_forget_parent(void);
