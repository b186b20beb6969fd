#include "collect/parked_fibers.h"

#include "base/random.h"
#include "collect/allocations.h"
#include "collect/awaited.h"
#include "collect/source.h"
#include "platform/objects.h"
#include "platform/vm_fibers.h"
#include "platform/vm_locks.h"
#include "threads/labels.h"
#include "threads/walk.h"
#include "trigger/fiber_pacer.h"

enum {
  SCHEDULER_DEPTH = 12, // a scheduler may call a selector, which calls others, before it switches
  SAVES_PER_LOOK = 64,  // stacks saved between two readings of the clock
  FREED_DIVISOR = 8,    // the list is searched for freed fibers once they are this share of it
};
// While stacks are saved before a cut, the GVL is yielded this often.
#define GVL_SLICE_NS (3 * MILLISECOND_NS)

struct parked_fiber {
  parked_fiber *next; // in the ring of waiting fibers, oldest first; NULL outside it
  parked_fiber *previous;
  vm_fiber fiber;
  tracked_thread *thread;
  int64_t left_ns;
  _Atomic int64_t freed_ns; // 0 while the Fiber lives
  _Atomic int holders;      // a reference count, of the Fiber and the ring; any Ractor can free the Fiber
  bool is_saved;
  uint32_t stack; // these two are set once it is saved
  VALUE context;
  double phase;           // for the pacer
  uintptr_t id;           // identifies it as the owner of a lock
  awaited_entry *awaited; // the lock or pool that it waits for, or NULL
};

static parked_fiber ring = {.next = &ring, .previous = &ring};
static parked_fiber *first_unsaved = &ring; // no entry after it is saved either
static stack_tree *saved_stacks;
static uint32_t waiting_count;
static _Atomic uint32_t freed_count;
static bool is_discovered;
static int64_t undiscovered_since_ns; // when a session that kept fibers from being read may have stopped
static fiber_pacer pacer;
static uint64_t random_state;
static ID entry_key;

// The loop's body may take `name` out of the ring.
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declaration
#define RING_EACH(name) for (parked_fiber *name = ring.next, *after; after = name->next, name != &ring; name = after)

static bool release(parked_fiber *self) {
  bool is_last = --self->holders == 0;
  if (is_last) free(self);
  return is_last;
}

static void on_fiber_freed(void *data) {
  parked_fiber *self = data;
  if (self->holders > 1) self->freed_ns = clock_wall_ns();
  if (!release(self)) freed_count++;
}

// Only its Fiber points to this hidden object, so the two are freed together.
static const rb_data_type_t entry_type = {
    .wrap_struct_name = "Profiler::ParkedFiber",
    .function = {.dfree = on_fiber_freed},
    .flags = RUBY_TYPED_FREE_IMMEDIATELY | RUBY_TYPED_WB_PROTECTED,
};

static parked_fiber *find_entry(VALUE object) {
  VALUE holder = rb_attr_get(object, entry_key);
  return NIL_P(holder) ? NULL : RTYPEDDATA_DATA(holder);
}

static parked_fiber *add_entry(VALUE object) {
  VALUE holder = rb_data_typed_object_wrap(0, NULL, &entry_type);
  parked_fiber *self = RTYPEDDATA_DATA(holder) = calloc(1, sizeof *self);
  if (!self) return NULL;
  self->holders = 1;
  self->phase = (double)random_below(&random_state, INT32_MAX) / INT32_MAX;
  rb_ivar_set(object, entry_key, holder);
  return self;
}

static parked_fiber *find_or_add_entry(VALUE object) {
  parked_fiber *self = object ? find_entry(object) : NULL;
  if (self || !object || RB_OBJ_FROZEN(object)) return self;
  allocations_ignore(true);
  self = add_entry(object);
  allocations_ignore(false);
  return self;
}

static void take_out(parked_fiber *self) {
  if (first_unsaved == self) first_unsaved = self->next;
  self->previous->next = self->next;
  self->next->previous = self->previous;
  self->next = NULL;
  awaited_remove_fiber(self->awaited);
  waiting_count--;
  self->thread->state.waiting_fibers--;
  release(self);
}

static sample sample_of(const parked_fiber *self, int64_t end_ns, int64_t weight_ns) {
  int64_t interval_ns = sessions_interval_ns;
  return (sample){.kind = SAMPLE_FIBER_WAIT,
                  .thread = self->thread,
                  .fiber = self->fiber,
                  .context = self->is_saved ? self->context : labels_of_fiber(self->fiber),
                  .started_ns = self->left_ns,
                  .end_ns = end_ns,
                  .ticks = (weight_ns + random_below(&random_state, interval_ns)) / interval_ns,
                  .ns[TIME_BLOCKED] = weight_ns};
}

static stack stack_of(const parked_fiber *self) {
  return self->is_saved ? walk_interned(saved_stacks, self->stack) : walk_fiber(self->fiber);
}

static void end_wait(parked_fiber *self, int64_t now_ns) {
  int64_t end_ns = self->freed_ns ? min_ns(self->freed_ns, now_ns) : now_ns;
  int64_t length_ns = max_ns(0, end_ns - self->left_ns);
  int64_t weight_ns = fiber_pacer_weigh(&pacer, &self->phase, length_ns, now_ns, sessions_interval_ns);
  if (weight_ns > 0 && thread_session_count(self->thread) > 0) {
    SAMPLER_LOCK();
    int64_t started_ns = clock_wall_ns();
    sample seen = sample_of(self, end_ns, weight_ns);
    seen.stack = stack_of(self);
    sessions_record(&seen);
    // Reading the CPU clock would cost as much as the sample, so this uses wall time. The cap leaves out preemption.
    sessions_note_sampling(min_ns(clock_wall_ns() - started_ns, 50 * MICROSECOND_NS), 1);
  }
  take_out(self);
}

static void end_waits_of_freed(int64_t now_ns) {
  if (atomic_exchange(&freed_count, 0) == 0) return;
  RING_EACH(each) {
    if (each->freed_ns) end_wait(each, now_ns);
  }
}

bool parked_fibers_is_waiting(vm_fiber fiber, VALUE scheduler) {
  return vm_fiber_was_left_by(fiber, scheduler, SCHEDULER_DEPTH);
}

parked_fiber *parked_fibers_enter(VALUE object, const tracked_thread *thread) {
  parked_fiber *self = object && thread->state.waiting_fibers > 0 ? find_entry(object) : NULL;
  if (self && self->next) end_wait(self, clock_wall_ns());
  return self; // NOLINT(clang-analyzer-unix.Malloc): its Fiber still holds it
}

void parked_fibers_leave(parked_fiber *entry, vm_fiber fiber, tracked_thread *thread, int64_t now_ns) {
  parked_fiber *self = entry ? entry : find_or_add_entry(vm_fiber_object(fiber));
  if (freed_count > waiting_count / FREED_DIVISOR) end_waits_of_freed(now_ns);
  if (!self || self->next) return;
  self->fiber = fiber;
  self->thread = thread;
  self->left_ns = now_ns;
  self->id = vm_locks_id_of(fiber);
  self->awaited = awaited_add_fiber(fiber);
  self->is_saved = false;
  self->holders++;
  self->next = &ring;
  self->previous = ring.previous;
  ring.previous = self->previous->next = self;
  if (first_unsaved == &ring) first_unsaved = self;
  waiting_count++;
  thread->state.waiting_fibers++;
}

// The search starts at the newest wait, because a lock's owner has usually run more recently than its waiters.
const parked_fiber *parked_fibers_find(uintptr_t id) {
  for (const parked_fiber *each = ring.previous; each != &ring; each = each->previous) {
    if (each->id == id && !each->freed_ns) return each;
  }
  return NULL;
}

tracked_thread *parked_fibers_thread(const parked_fiber *self) { return self->thread; }

sample parked_fibers_sample(const parked_fiber *self) {
  sample seen = sample_of(self, 0, 0);
  seen.stack = stack_of(self);
  return seen;
}

static void end_all(void) {
  int64_t now_ns = clock_wall_ns();
  RING_EACH(each) end_wait(each, now_ns);
  stack_tree_clear(saved_stacks);
  is_discovered = false;
}

static void save(uint32_t most) {
  SAMPLER_LOCK();
  for (; most > 0 && first_unsaved != &ring; most--, first_unsaved = first_unsaved->next) {
    stack walked = walk_fiber(first_unsaved->fiber);
    first_unsaved->stack = stack_tree_intern(saved_stacks, &walked, INT_MAX);
    first_unsaved->context = labels_of_fiber(first_unsaved->fiber);
    first_unsaved->is_saved = true;
  }
}

// Fibers that begin to wait meanwhile are left to `cut`. Otherwise this loop might never end.
static void prepare_cut(void) {
  int64_t slice_ends_ns = clock_wall_ns() + GVL_SLICE_NS;
  for (int64_t left = waiting_count; left > 0 && first_unsaved != &ring; left -= SAVES_PER_LOOK) {
    save(SAVES_PER_LOOK);
    if (clock_wall_ns() < slice_ends_ns) continue;
    rb_thread_schedule();
    slice_ends_ns = clock_wall_ns() + GVL_SLICE_NS;
  }
}

// Caches the new ids of a saved stack during a cut. Each field holds an id plus one, or 0.
typedef struct {
  uint32_t in_window;
  uint32_t in_next_tree;
} stack_places;

// Thousands of fibers share a few stacks, so each stack is read only once. The stacks that are still in use move to the
// other tree, and the rest are freed with the old one.
static void cut(session *cut_session, int64_t now_ns) {
  static stack_tree spare;
  static stack_tree *next_tree = &spare;
  end_waits_of_freed(now_ns);
  save(UINT32_MAX);
  uint32_t node_count = saved_stacks->nodes.count;
  stack_places *all_places = calloc(node_count + 1, sizeof *all_places);
  if (!all_places) return;
  stack_tree_init(next_tree);
  RING_EACH(each) {
    stack_places *places = &all_places[each->stack < node_count ? each->stack : node_count];
    // On a timeline, waits that ended at the same moment would be summed and look like one long wait.
    if (cut_session->settings.timeline) now_ns--;
    sample seen = sample_of(each, now_ns, now_ns - each->left_ns);
    seen.only = cut_session;
    seen.stack_slot = &places->in_window;
    if (!places->in_window || !places->in_next_tree) seen.stack = walk_interned(saved_stacks, each->stack);
    if (!places->in_next_tree) places->in_next_tree = stack_tree_intern(next_tree, &seen.stack, INT_MAX) + 1;
    each->stack = places->in_next_tree - 1;
    sessions_record(&seen);
  }
  free(all_places);
  stack_tree *emptied = saved_stacks;
  stack_tree_clear(emptied);
  saved_stacks = next_tree;
  next_tree = emptied;
}

static void end_thread(tracked_thread *thread) {
  if (thread->state.waiting_fibers == 0) return;
  RING_EACH(each) {
    if (each->thread == thread) end_wait(each, thread_meters_of(thread)->checked_ns);
  }
}

bool parked_fibers_have_scheduler(void) {
  SAMPLER_LOCK();
  THREADS_EACH(thread) {
    if (!NIL_P(vm_scheduler_of(thread_vm(thread)))) return true;
  }
  return false;
}

static void discover_fiber(VALUE object, int64_t since_ns) {
  vm_fiber fiber = vm_fiber_of_object(object);
  if (!fiber || RTEST(vm_ask(object, "blocking?")) || !vm_fibers_are_read()) return;
  tracked_thread *thread = threads_find_by_vm_thread(vm_fiber_thread(fiber));
  if (!thread || vm_fiber_of(thread_vm(thread)) == fiber) return;
  VALUE scheduler = vm_scheduler_of(thread_vm(thread));
  if (!NIL_P(scheduler) && parked_fibers_is_waiting(fiber, scheduler))
    parked_fibers_leave(NULL, fiber, thread, since_ns);
}

// Fibers that were waiting before the sampler began can be found only by searching the heap. A fiber scope contains
// none of them. The heap cannot be searched while another Ractor may be allocating.
static void discover(const session *added) {
  if (is_discovered || !added->window || added->limits_fibers || !vm_fibers_are_read()) return;
  is_discovered = true;
  int64_t since_ns = max_ns(added->window->started_ns, undiscovered_since_ns);
  if (!parked_fibers_have_scheduler() || !objects_have_one_ractor()) return;
  VALUE all = objects_like(rb_fiber_current());
  for (long at = 0; at < RARRAY_LEN(all); at++) discover_fiber(RARRAY_AREF(all, at), since_ns);
  RB_GC_GUARD(all);
}

static void init(void) {
  static stack_tree first_tree;
  stack_tree_init(saved_stacks = &first_tree);
  entry_key = rb_intern("__profiler_entry__");
}

static void change_mode(void) {
  if (!vm_fibers_are_read()) end_all();
}

static void stop(RB_UNUSED_VAR(const session *removed)) {
  if (!sessions_first()) end_all();
  if (!is_discovered) undiscovered_since_ns = clock_wall_ns();
}

static void mark(void) {
  save(UINT32_MAX);
  stack_tree_mark(saved_stacks);
  RING_EACH(each) rb_gc_mark(each->context);
}

const source parked_fibers_source = {.init = init,
                                     .discover = discover,
                                     .stop = stop,
                                     .change_mode = change_mode,
                                     .end_thread = end_thread,
                                     .prepare_cut = prepare_cut,
                                     .cut = cut,
                                     .mark = mark};
