// The Ruby thread that answers clients, and how a native thread gets it running.
//
// Ruby reports a deadlock only if every thread is in one kind of sleep, and a wait for a socket is not of that kind. So
// the responder is in that sleep whenever it has no work, and the listener's native threads end it.
#pragma once

#include <ruby.h>
#include <stdbool.h>

// Runs on the responder, and sleeps until `responder_wake`. It may raise, and may wake spuriously.
void responder_sleep(void);

// Runs on a native thread, which may have to wait for the VM's locks. With `hurry`, the thread that holds the GVL is
// also asked to yield it once. Both effects can be lost, so repeat the call until the work is done.
void responder_wake(bool hurry);
// Makes `responder_wake` do nothing for the rest of this process, so that the VM can safely shut down.
void responder_retire(void);

// Runs in the child, inside fork.
void responder_forget_parent(void);
