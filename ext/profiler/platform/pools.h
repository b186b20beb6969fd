// The connection pools of Active Record and of the connection_pool gem. They are known by their instance variables, so
// nothing has to be patched or loaded, and a pool that nobody waits for costs nothing.
// On Ruby 3.1, no pool is seen once a second Ractor has been made. Needs the GVL, and calls no Ruby.
#pragma once

#include "platform/vm_layout.h"

// At load.
void pools_init(void);

// For a fiber that waits on a condition variable: the pool that it wants a connection from, or 0.
VALUE pools_awaited_by(vm_fiber fiber);

// The connection_pool gem keeps a connection in this fiber-local variable of its holder. 0 for Active Record.
ID pools_variable(VALUE pool);
// Active Record knows the Thread or Fiber that has each of its connections. It is nil for a free one.
long pools_size(VALUE pool);
VALUE pools_owner_at(VALUE pool, long index);
