// A tick cannot read a fiber's variables, so each thread notes its labels in its record as they change.
//
// Mostly one fiber of a thread has labels, and those that it resumes borrow them. A tick can work that out by itself.
// Once several have labels, the note must also follow each switch of fibers, which collect/fibers.h sees to.
// Needs the GVL, and calls no Ruby, unless marked otherwise.
#pragma once

#include "threads/threads.h"

// On the thread, just before its labels become `context`.
void noted_labels_change(tracked_thread *thread, VALUE context);
// On the thread, after a switch of fibers. Also now and then, since a program can copy fiber-local variables itself, as
// ActionController::Live does for its threads.
void noted_labels_refresh(tracked_thread *thread);

// Anywhere. The labels of the thread's running fiber, or Qundef if they have yet to be noted. Before the thread's first
// note it gives Qfalse, which `noted_labels_resolve` later turns into labels.
VALUE noted_labels_at(const tracked_thread *thread, vm_fiber running);
VALUE noted_labels_resolve(const tracked_thread *thread, VALUE noted);
// Anywhere. Whether the thread should run the job, so as to make its first note.
bool noted_labels_are_due(const tracked_thread *thread);

// Once the threads that were there first are tracked: whether some thread of the main Ractor needs its switches
// followed.
bool noted_labels_span_fibers(void);

// The labels of any thread, also one that runs in another Ractor.
VALUE noted_labels_of(const tracked_thread *thread);
