// The watchdog is the native thread that keeps the flight record. Twice a second it scans the process and writes down
// what it is doing. It does not need the GVL, so it keeps running while a C call holds it. It sleeps while the process
// is idle. The program waits for it only to add or delete a record, and for at most about two seconds.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "platform/vm_stack.h"

// Call this once, when the extension loads.
void watchdog_init(void);

// The next six functions need the GVL, and call no Ruby.

// Starts keeping a record under this name, and returns its number, or -1 with errno set. flight/scene.h explains
// `times`.
int watchdog_add(const char *folder, const char *name, unsigned times);
// Deletes the record.
void watchdog_remove(int number);
// Notes that a window has ended. The record then leaves out the time until now, which that window holds.
void watchdog_note_saved(int number);
// Returns the errno of the record's latest write, or 0.
int watchdog_error(int number);
// Deletes all records until `watchdog_resume`, so that an exit or exec is not reported as a death. Pauses nest.
void watchdog_pause(void);
void watchdog_resume(void);

// The ticker calls this when a thread of the program is running. It wakes a parked watchdog.
void watchdog_note_activity(void);
// The ticker calls these two. The first keeps the frames of a thread that may be growing the RSS. The second charges
// the growth to that stack, once the next probe has measured it.
void watchdog_probe_growth(vm_thread thread, const raw_frame *frames, int count);
void watchdog_note_growth(vm_thread thread, int64_t bytes);

// These three run inside fork, and the last of them in the child.
void watchdog_before_fork(void);
void watchdog_after_fork_in_parent(void);
void watchdog_forget_parent(void);
