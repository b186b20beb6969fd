// A tick cannot read fiber-local variables, so each thread notes its labels in its record whenever they change.
//
// Usually only one fiber of a thread has labels, and the fibers that it resumes share them. A tick can work that out by
// itself. Once several fibers have labels, collect/fibers.h must also update the note at each fiber switch.
// Everything here needs the GVL and calls no Ruby, unless marked otherwise.
#pragma once

#include "threads/threads.h"

// Runs on the thread itself, just before its labels become `context`.
void noted_labels_change(tracked_thread *thread, VALUE context);
// Runs on the thread itself, after a fiber switch. It also runs periodically, because a program can copy fiber-local
// variables itself, as ActionController::Live does for its threads.
void noted_labels_refresh(tracked_thread *thread);

// May run anywhere. Returns the labels of the thread's running fiber, or Qundef if they have not been noted yet. Before
// the thread's first note it returns Qfalse, which `noted_labels_resolve` later turns into labels.
VALUE noted_labels_at(const tracked_thread *thread, vm_fiber running);
VALUE noted_labels_resolve(const tracked_thread *thread, VALUE noted);
// May run anywhere. Returns whether the thread should run the job, in order to make its first note.
bool noted_labels_are_due(const tracked_thread *thread);

// Call it once the existing threads are tracked. Returns whether some thread of the main Ractor needs its fiber
// switches followed.
bool noted_labels_span_fibers(void);

// Returns the labels of any thread, even one that runs in another Ractor.
VALUE noted_labels_of(const tracked_thread *thread);
