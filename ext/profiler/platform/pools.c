#include "platform/pools.h"

#include "platform/vm.h"
#include "platform/vm_locks.h"

// This is enough frames to get from a fiber scheduler's innermost frame to the pool's `checkout`.
enum { SEARCH_DEPTH = 40 };

static ID available_id, key_id, key_count_id, connections_id, checkout_timeout_id, owner_id;

void pools_init(void) {
  available_id = rb_intern("@available");
  key_id = rb_intern("@key");
  key_count_id = rb_intern("@key_count");
  connections_id = rb_intern("@connections");
  checkout_timeout_id = rb_intern("@checkout_timeout");
  owner_id = rb_intern("@owner");
}

// Once there are other Ractors, Ruby 3.1 takes the VM's lock to read an instance variable. A Ractor that collects
// garbage holds that lock while it waits for platform/gc_lock.h, which our callers hold.
static VALUE field(VALUE object, ID name) {
  bool would_lock = !VM_HAS_GVL_HOOKS && vm_has_loose_barrier();
  return RB_TYPE_P(object, T_OBJECT) && !would_lock ? rb_attr_get(object, name) : Qnil;
}

// Both kinds of pool wait inside a method of their queue of free connections. That distinguishes a wait for a
// connection from any other wait inside the block of `with`.
VALUE pools_awaited_by(vm_fiber fiber) {
  VALUE receivers[SEARCH_DEPTH];
  int count = vm_locks_receivers(fiber, receivers, SEARCH_DEPTH);
  for (int level = 1; level < count; level++) {
    VALUE pool = receivers[level];
    VALUE queue = pool == receivers[level - 1] ? Qnil : field(pool, available_id);
    if (!RB_TYPE_P(queue, T_OBJECT) || (NIL_P(field(pool, key_count_id)) && NIL_P(field(pool, checkout_timeout_id))))
      continue;
    for (int inner = 0; inner < level; inner++) {
      if (receivers[inner] == queue) return pool;
    }
  }
  return 0;
}

// The symbol has an ID already, since it has been used as a variable's name.
ID pools_variable(VALUE pool) {
  VALUE key = field(pool, key_id);
  return RB_SYMBOL_P(key) ? rb_check_id(&key) : 0;
}

long pools_size(VALUE pool) {
  VALUE connections = field(pool, connections_id);
  return RB_TYPE_P(connections, T_ARRAY) ? RARRAY_LEN(connections) : 0;
}

VALUE pools_owner_at(VALUE pool, long index) {
  return field(RARRAY_AREF(field(pool, connections_id), index), owner_id);
}
