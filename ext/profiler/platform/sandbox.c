#include "platform/sandbox.h"

#ifdef HAVE_PRCTL

#include <errno.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

// The child's stack is part of the calling thread's, which is only 128 KB on musl.
enum { STACK_BYTES = 48 * 1024 };

typedef struct {
  void (*run)(void *data);
  void *data;
} task;

static sigjmp_buf *volatile recovery;
static int faults;

int sandbox_faults(void) { return faults; }

// This is the child's signal handler. The alarm ends an endless loop over a structure that was read in mid-change.
static void on_fault(int signal) {
  if (recovery && signal != SIGALRM) siglongjmp(*recovery, 1);
  syscall(SYS_exit, 0);
}

bool sandbox_try(void (*step)(void *data), void *data) {
  sigjmp_buf here;
  sigjmp_buf *outer = recovery;
  volatile bool finished = false;
  if (sigsetjmp(here, 0) == 0) {
    recovery = &here;
    step(data);
    finished = true;
  }
  recovery = outer;
  faults += !finished;
  return finished;
}

static int enter(void *argument) {
  static const int SIGNALS[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT, SIGALRM};
  sigset_t blocked;
  sigfillset(&blocked);
  for (size_t at = 0; at < sizeof SIGNALS / sizeof *SIGNALS; at++) {
    if (sigaction(SIGNALS[at], &(struct sigaction){.sa_handler = on_fault, .sa_flags = SA_NODEFER}, NULL)) return 0;
    sigdelset(&blocked, SIGNALS[at]);
  }
  pthread_sigmask(SIG_SETMASK, &blocked, NULL);
  alarm(1);
  recovery = NULL;
  faults = 0;
  ((task *)argument)->run(((task *)argument)->data);
  return 0;
}

bool sandbox_run(void (*run)(void *data), void *data) {
  _Alignas(64) char stack[STACK_BYTES];
  pid_t child = clone(enter, stack + sizeof stack, CLONE_VM | CLONE_VFORK | CLONE_FILES | CLONE_FS, &(task){run, data});
  while (child > 0 && waitpid(child, NULL, (int)__WCLONE) < 0 && errno == EINTR) continue;
  return child > 0;
}

#else

int sandbox_faults(void) { return 0; }

bool sandbox_run(void (*run)(void *data), void *data) {
  (void)run, (void)data;
  return false;
}

bool sandbox_try(void (*step)(void *data), void *data) {
  (void)step, (void)data;
  return false;
}

#endif
