#include "collect/noted_labels.h"

#include "collect/source.h"
#include "platform/vm_fibers.h"
#include "threads/labels.h"

static bool has_counted_fibers;

static VALUE noted_for(const tracked_thread *thread, vm_fiber running) {
  const noted_labels *note = &thread->state.labels;
  vm_fiber noted = note->fiber;
  VALUE context = note->context;
  if (running == noted || context == Qfalse) return context;
  if (note->spans_fibers) return Qundef;
  for (int steps = 0; running && steps < RESUMER_LIMIT; steps++) {
    running = vm_fiber_resumer(running);
    if (running == noted) return context;
  }
  return Qnil;
}

VALUE noted_labels_at(const tracked_thread *thread, vm_fiber running) {
  VALUE noted = noted_for(thread, running);
  return thread->state.labels.is_own || !vm_fibers_are_read() ? noted : labels_peek(running, noted);
}

VALUE noted_labels_resolve(const tracked_thread *thread, VALUE noted) {
  return labels_checked(noted == Qfalse ? thread->state.labels.first_context : noted);
}

bool noted_labels_are_due(const tracked_thread *thread) {
  return thread->state.labels.context == Qfalse && !vm_fibers_are_read() && labels_fiber_count() > 0;
}

VALUE noted_labels_of(const tracked_thread *thread) {
  if (!thread_is_parallel(thread)) return labels_of(thread_object(thread));
  return noted_labels_resolve(thread, noted_labels_at(thread, vm_fiber_of(thread_vm(thread))));
}

// A tick can come between any two of these steps, and must never pair one fiber with another's labels.
static void write_note(tracked_thread *thread, VALUE context) {
  noted_labels *note = &thread->state.labels;
  vm_fiber running = vm_fiber_of(thread_vm(thread));
  VALUE earlier = note->context;
  if (earlier == Qfalse) note->first_context = labels_of(thread_object(thread));
  if (running != note->fiber) {
    bool has_fibers = vm_fibers_are_read();
    if (!note->spans_fibers && (RTEST(earlier) || (!has_fibers && RTEST(context)))) note->spans_fibers = true;
    atomic_store_explicit(&note->fiber, NULL, memory_order_release);
    note->object = has_fibers ? vm_fiber_object(running) : Qfalse;
  }
  atomic_store_explicit(&note->context, context, memory_order_release);
  atomic_store_explicit(&note->fiber, running, memory_order_release);
  if (context != earlier) atomic_store_explicit(&note->changes, note->changes + 1, memory_order_release);
}

void noted_labels_change(tracked_thread *thread, VALUE context) {
  noted_labels *note = &thread->state.labels;
  bool is_own = !NIL_P(context) && (note->is_own || NIL_P(labels_of(thread_object(thread))));
  write_note(thread, context);
  atomic_store_explicit(&note->is_own, is_own, memory_order_release);
}

void noted_labels_refresh(tracked_thread *thread) {
  VALUE context = labels_of(thread_object(thread));
  vm_fiber running = vm_fiber_of(thread_vm(thread));
  if (context == noted_for(thread, running)) return;
  if (running == thread->state.labels.fiber) thread->state.labels.is_own = false;
  write_note(thread, context);
}

// A new thread, or one that runs in another Ractor, makes its first note itself.
static void begin_thread(tracked_thread *thread) {
  thread->state.labels.context = Qfalse;
  thread->state.labels.is_own = false;
  if (!vm_stacks_are_read() || thread_origin(thread) || thread_is_parallel(thread)) return;
  noted_labels_refresh(thread);
  // Those labels may belong to a fiber that resumed this one.
  bool is_resumed = vm_fiber_resumer(vm_fiber_of(thread_vm(thread))) != NULL;
  if (is_resumed && RTEST(thread->state.labels.context)) thread->state.labels.spans_fibers = true;
}

// Changes are not noted while a session has `exact: false`.
static void change_mode(void) {
  has_counted_fibers = false;
  THREADS_EACH(thread) begin_thread(thread);
}

// Fibers that were suspended before the sampler began can have labels too, and only their number is known.
bool noted_labels_span_fibers(void) {
  SAMPLER_LOCK();
  int64_t unseen = has_counted_fibers ? 0 : labels_fiber_count();
  has_counted_fibers = true;
  THREADS_EACH(thread) unseen -= RTEST(thread->state.labels.context);
  bool any = false;
  THREADS_EACH(thread) {
    if (unseen > 0) thread->state.labels.spans_fibers = true;
    any |= thread->state.labels.spans_fibers && !thread_ractor(thread);
  }
  return any;
}

static void mark(void) {
  THREADS_EACH(thread) {
    rb_gc_mark(thread->state.labels.context);
    rb_gc_mark(thread->state.labels.object);
    rb_gc_mark(thread->state.labels.first_context);
  }
}

const source noted_labels_source = {.change_mode = change_mode, .begin_thread = begin_thread, .mark = mark};
