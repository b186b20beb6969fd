// The main Ractor's threads, and who holds or waits for its GVL, as Ruby's own structs have it. That needs no hook and
// no session, so it works in a process that is stuck. Every read is a peek.
#pragma once

#include "platform/vm_layout.h"

// With the GVL, in each process, before the others. `named` is any Thread whose name is `name`. It can switch threads.
void vm_threads_survey(VALUE named, VALUE name);

// The rest may run anywhere. What the survey has not confirmed gives nothing.

// The main thread comes first. Gives their number.
int vm_threads_list(vm_thread *threads, int limit);
vm_thread vm_threads_main(void);
vm_thread vm_threads_gvl_holder(void);
// Those that queue for the GVL.
int vm_threads_gvl_waiters(vm_thread *threads, int limit);
// Possibly nil. The String may be freed or moved at any moment.
VALUE vm_threads_name(vm_thread thread);
