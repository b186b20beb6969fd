// Reads from Ruby's own structs the main Ractor's threads, and which of them hold or wait for its GVL. That needs no
// hook and no session, so it works in a process that is stuck. Every read goes through platform/peek.h.
#pragma once

#include "platform/vm_layout.h"

// Call it with the GVL, in each process, before the other functions. `named` is any Thread whose name is `name`. It can
// switch threads.
void vm_threads_survey(VALUE named, VALUE name);

// The rest may run anywhere. A function returns an empty result if the survey has not confirmed what it reads.

// Lists the threads, with the main thread first, and returns their number.
int vm_threads_list(vm_thread *threads, int limit);
vm_thread vm_threads_main(void);
vm_thread vm_threads_gvl_holder(void);
// Lists the threads in the GVL's queue, and returns their number.
int vm_threads_gvl_waiters(vm_thread *threads, int limit);
// Returns a String or nil. The String may be freed or moved at any moment.
VALUE vm_threads_name(vm_thread thread);
