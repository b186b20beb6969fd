// A tick needs a system call to read fiber-local variables, so each thread notes its labels in its record whenever it
// changes them. But a program can also copy and clear those variables, as ActionController::Live does on the threads of
// its pool. So ticks do read them in a thread that has not entered labels itself.
//
// Usually only one fiber of a thread has labels, and the fibers that it resumes share them. A tick can work that out by
// itself. Once several fibers have labels, collect/fibers.h must also update the note at each fiber switch.
// Everything here needs the GVL and calls no Ruby, unless marked otherwise.
#pragma once

#include "threads/threads.h"

// Runs on the thread itself, just before its labels become `context`.
void noted_labels_change(tracked_thread *thread, VALUE context);
// Runs on the thread itself, after a fiber switch and in the job.
void noted_labels_refresh(tracked_thread *thread);

// Needs only platform/gc_lock.h. Returns the labels of the thread's running fiber, or Qundef if they are not known.
// Pass the result through `noted_labels_resolve` before use. It can be Qfalse before the thread's first note.
VALUE noted_labels_at(const tracked_thread *thread, vm_fiber running);
VALUE noted_labels_resolve(const tracked_thread *thread, VALUE noted);
// May run anywhere. Returns whether the thread should run the job, in order to make its first note.
bool noted_labels_are_due(const tracked_thread *thread);

// Call it once the existing threads are tracked. Returns whether some thread of the main Ractor needs its fiber
// switches followed.
bool noted_labels_span_fibers(void);

// Returns the labels of any thread, even one that runs in another Ractor.
VALUE noted_labels_of(const tracked_thread *thread);
