// Inspects the connection pools of Active Record and of the connection_pool gem. A pool is recognised by its instance
// variables, so nothing has to be patched or loaded, and a pool that nobody waits for costs nothing.
// On Ruby 3.1, no pool is found once a second Ractor has been created. These functions need the GVL, and call no Ruby.
#pragma once

#include "platform/vm_layout.h"

// Call it once, at load.
void pools_init(void);

// `fiber` must be waiting on a condition variable. Returns the pool that it wants a connection from, or 0.
VALUE pools_awaited_by(vm_fiber fiber);

// Returns the fiber-local variable in which the connection_pool gem stores a checked-out connection. Returns 0 for an
// Active Record pool.
ID pools_variable(VALUE pool);
// These two list an Active Record pool's connections. An owner is a Thread or a Fiber, or nil for a free connection.
long pools_size(VALUE pool);
VALUE pools_owner_at(VALUE pool, long index);
