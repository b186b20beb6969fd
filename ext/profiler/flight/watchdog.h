// A native thread that keeps the flight record: twice a second it writes down what the process is doing. It needs no
// GVL, so it goes on while a C call holds that. It sleeps while the process is idle, and nothing ever waits for it.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "platform/vm_layout.h"

// At load.
void watchdog_init(void);

// These need the GVL, and call no Ruby.

// Keeps a record under this name from now on; flight/scene.h explains `times`.
// Gives a number for it, or -1 with errno set.
int watchdog_add(const char *folder, const char *name, unsigned times);
// Deletes the record.
void watchdog_remove(int number);
// A window has ended, so the record need no longer account for the time until now.
void watchdog_note_saved(int number);
// The errno of its latest write, or 0.
int watchdog_error(int number);
// Before the process ends or is replaced on purpose: deletes all records until `watchdog_resume`. Pauses nest.
void watchdog_pause(void);
void watchdog_resume(void);

// On the ticker. A thread of the program is running.
void watchdog_note_activity(void);
// On the ticker. That thread may be growing the process; and, at the next probe, it was.
void watchdog_probe_growth(vm_thread thread);
void watchdog_note_growth(vm_thread thread, int64_t bytes);

// Inside fork.
void watchdog_forget_parent(void);
