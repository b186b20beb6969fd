// The profiler's only postponed job. Ruby runs it with the GVL at a safepoint of the thread that requested it or, if a
// native thread requested it, of the thread that ran last. Pending requests merge into one, and any other thread whose
// postponed-job flag is set may run it instead.
#pragma once

// Call it once, at load.
void job_init(void (*run)(void));
// Needs the GVL. From now on, `run` is called after each run of the job's own function. It may release the GVL.
void job_follow_with(void (*run)(void));
// A Ruby thread may call this with or without the GVL, and in a signal handler. Any other thread must hold
// platform/gc_lock.h, because Ruby writes to the fiber that ran last, and a collection could free that fiber.
void job_request(void);
// Runs in a forked child.
void job_forget_parent(void);
