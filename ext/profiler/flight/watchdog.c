#include "flight/watchdog.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#ifdef HAVE_PRCTL
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif

#include "flight/growth.h"
#include "flight/scene.h"
#include "platform/clock.h"
#include "platform/gc_lock.h"
#include "platform/native_thread.h"
#include "platform/wakeup.h"
#include "threads/helper_thread.h"
#include "threads/in_flight.h"

#define SCAN_GAP_NS (500 * MILLISECOND_NS)
// The first scan is delayed, so that a forked child which runs one short job creates no file.
#define FIRST_SCAN_NS (200 * MILLISECOND_NS)
// A process that uses more CPU time than this in a second is not idle.
#define BUSY_CPU_NS (50 * MILLISECOND_NS)
// A disk that hangs must not hang the program, so a wait ends after about a second. Counting polls instead of reading
// the clock leaves out any time for which the whole process was stopped or throttled.
enum { POLL_LIMIT = 1000, POLL_GAP_NS = 1000000 };

// Each worker keeps one record, and so does `profiler run`.
enum { RECORD_LIMIT = 8 };

typedef struct {
  record_file file;
  _Atomic int64_t saved_ns; // when the last window ended, on the wall clock
  _Atomic int error;
  unsigned times;
  _Atomic bool in_use;
} record;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // guards the files and `is_running`
static record records[RECORD_LIMIT];
static _Atomic bool is_running;
static _Atomic int pauses;
static _Atomic int forks;    // calls of fork that are in progress
static _Atomic int deleters; // threads that are in `run_deleter`
static _Atomic bool has_activity;
static _Atomic int64_t last_cpu_ns; // the process's CPU time at the last check while parked
static wakeup wake;

// The watchdog is parked when it sleeps without a deadline. A request that begins must then wake it.
#define is_parked in_flight_listener.wants_beginnings

static void wake_up(void) {
  if (is_running) wakeup_send(&wake);
}

void watchdog_note_activity(void) {
  if (!atomic_load_explicit(&has_activity, memory_order_relaxed)) has_activity = true;
  if (is_parked && atomic_exchange(&is_parked, false)) wake_up();
}

void watchdog_probe_growth(vm_thread thread, const raw_frame *frames, int count) {
  if (is_running) growth_probe(thread, frames, count);
}

void watchdog_note_growth(vm_thread thread, int64_t bytes) {
  if (!is_running || !thread) return;
  watchdog_note_activity();
  growth_note(thread, bytes);
}

// The ticker does not see a thread that works without the GVL, so this checks the process's CPU time. It runs on a
// helper thread, which wakes once a second anyway.
static void check_for_cpu(void) {
  if (!is_parked) return;
  int64_t cpu_ns = cpu_clock_process_ns();
  if (cpu_ns - atomic_exchange(&last_cpu_ns, cpu_ns) > BUSY_CPU_NS) watchdog_note_activity();
}

static bool is_wanted(const record *self) { return self->in_use && pauses == 0; }

// This function and the next two run on the watchdog thread, with the lock held.
static void write_record(record *self, bool with_body, bool is_idle) {
  self->file.is_cancelled = false; // before the check, so that no cancellation is lost
  if (forks > 0 || !is_wanted(self)) self->file.is_cancelled = true;
  int64_t epoch_ns = clock_epoch_ns();
  int64_t saved_ns = self->saved_ns;
  record_status status = {epoch_ns, epoch_ns - (clock_wall_ns() - saved_ns), is_idle, {0}};
  scene_list_running(&status);
  buffer body = {0};
  bool is_ready = !with_body || scene_encode(saved_ns, self->times, &body);
  int error = is_ready ? record_file_write(&self->file, &status, body.bytes, body.length) : ENOMEM;
  if (error == ECANCELED) has_activity = true; // keeps the thread awake for another try
  self->error = error == ECANCELED ? 0 : error;
  buffer_clear(&body);
}

// Scans the process and updates each record. Returns true if the process is idle.
static bool scan(void) {
  if (pauses > 0) return false;
  bool is_busy = scene_scan(clock_wall_ns());
  bool is_idle = !atomic_exchange(&has_activity, false) && !is_busy && !in_flight_any();
  bool has_news = !scene_is_unchanged();
  for (record *each = records; each < records + RECORD_LIMIT; each++) {
    if (is_wanted(each)) write_record(each, has_news || each->error || !each->file.mapping, is_idle);
  }
  scene_release();
  return is_idle;
}

static void renew_statuses(void) {
  for (record *each = records; each < records + RECORD_LIMIT; each++) {
    if (is_wanted(each) && each->file.mapping) write_record(each, false, false);
  }
}

static bool any_in_use(void) {
  bool found = false;
  for (const record *each = records; each < records + RECORD_LIMIT; each++) found |= each->in_use;
  return found;
}

// Returns false if activity began before `is_parked` was set, because nothing would then wake the watchdog.
static bool park(void) {
  last_cpu_ns = cpu_clock_process_ns();
  is_parked = true;
  if (has_activity || in_flight_any()) is_parked = false;
  if (is_parked) return true;
  renew_statuses(); // they have just been marked as idle
  return false;
}

// Moves this thread to an empty descriptor table of its own, which needs Linux 5.9. In a shared table, a program that
// closes all descriptors and opens a file could get the record's number, and we would write to that file and close it.
// A seccomp filter may kill the process for this call, and sanitizers need the shared table for their reports.
static void unshare_descriptors(void) {
#if defined(HAVE_PRCTL) && defined(SYS_close_range) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
  enum { UNSHARE = 2 }; // CLOSE_RANGE_UNSHARE, which older headers lack
  if (prctl(PR_GET_SECCOMP) == 0) syscall(SYS_close_range, 0U, ~0U, UNSHARE);
#endif
}

// The watchdog's main loop. It is also woken between scans when a recorded request ends, and then updates only the
// status, so that a later death is not blamed on that request.
static void *run(void *unused) {
#ifdef HAVE_PRCTL
  prctl(PR_SET_NAME, "profiler record");
#endif
  unshare_descriptors();
  growth_resume(clock_wall_ns());
  for (int64_t due_ns = clock_wall_ns() + FIRST_SCAN_NS;;) {
    wakeup_wait(&wake, due_ns);
    pthread_mutex_lock(&lock);
    if (!any_in_use()) break;
    int64_t now_ns = clock_wall_ns();
    if (now_ns >= due_ns) {
      due_ns = scan() && park() ? WAKEUP_NO_DEADLINE : now_ns + SCAN_GAP_NS;
    } else {
      if (due_ns == WAKEUP_NO_DEADLINE) growth_resume(now_ns);
      if (due_ns == WAKEUP_NO_DEADLINE) due_ns = now_ns + FIRST_SCAN_NS;
      is_parked = false;
      renew_statuses();
    }
    pthread_mutex_unlock(&lock);
  }
  is_parked = is_running = false;
  pthread_mutex_unlock(&lock);
  return unused;
}

static bool poll_until(bool (*succeeds)(void)) {
  for (int polls = 0; !succeeds(); polls++) {
    if (polls == POLL_LIMIT) return false;
    nanosleep(&(struct timespec){.tv_nsec = POLL_GAP_NS}, NULL);
  }
  return true;
}

static bool has_no_deleter(void) { return deleters == 0; }
// A deleter reads the records' names without the lock, so they must not change while one runs.
static bool try_lock(void) { return has_no_deleter() && pthread_mutex_trylock(&lock) == 0; }

static void *run_deleter(void *unused) {
  for (record *each = records; each < records + RECORD_LIMIT; each++) {
    if (!is_wanted(each) && each->file.name[0]) record_file_cancel(&each->file);
  }
  deleters--;
  return unused;
}

// A record that is left behind would be reported as a death, so it is deleted even if the watchdog is stuck with the
// lock. The cause may be a disk that hangs, so another thread then does the deleting.
static void delete_unwanted(void) {
  if (poll_until(try_lock)) {
    for (record *each = records; each < records + RECORD_LIMIT; each++) {
      if (!is_wanted(each)) record_file_remove(&each->file);
    }
    pthread_mutex_unlock(&lock);
    return;
  }
  pthread_t thread;
  deleters++;
  if (native_thread_start(&thread, run_deleter, NULL) != 0) {
    deleters--;
    return;
  }
  pthread_detach(thread);
  poll_until(has_no_deleter);
}

// The caller holds the lock. Returns an errno, or 0.
static int start(record *self, const char *folder, const char *name, unsigned times) {
  if (self == records + RECORD_LIMIT) return EMFILE;
  if (strlen(folder) >= sizeof self->file.folder || strlen(name) >= sizeof self->file.name) return ENAMETOOLONG;
  if (!is_running) {
    pthread_t thread;
    int error = native_thread_start(&thread, run, NULL);
    if (error) return error;
    pthread_detach(thread);
    is_running = true;
  }
  record_file_remove(&self->file);
  (void)snprintf(self->file.folder, sizeof self->file.folder, "%s", folder);
  (void)snprintf(self->file.name, sizeof self->file.name, "%s", name);
  self->times = times;
  self->saved_ns = clock_wall_ns();
  self->error = 0;
  self->in_use = true;
  watchdog_note_activity();
  return 0;
}

int watchdog_add(const char *folder, const char *name, unsigned times) {
  errno = EBUSY;
  if (!poll_until(try_lock)) return -1;
  record *self = records;
  while (self < records + RECORD_LIMIT && self->in_use) self++;
  int error = start(self, folder, name, times);
  pthread_mutex_unlock(&lock);
  errno = error;
  return error ? -1 : (int)(self - records);
}

void watchdog_remove(int number) {
  records[number].in_use = false;
  delete_unwanted();
  wake_up();
}

void watchdog_note_saved(int number) {
  records[number].saved_ns = clock_wall_ns();
  if (!is_parked) wake_up();
}

int watchdog_error(int number) { return records[number].error; }

void watchdog_pause(void) {
  pauses++;
  if (is_running) delete_unwanted();
}

// `pauses` can already be 0, because the child of Process.daemon ends a pause that its parent began.
void watchdog_resume(void) {
  if (pauses > 0) pauses--;
  watchdog_note_activity();
}

void watchdog_forget_parent(void) {
  pthread_mutex_init(&lock, NULL);
  wakeup_init(&wake);
  for (record *each = records; each < records + RECORD_LIMIT; each++) {
    record_file_let_go(&each->file);
    each->file.name[0] = 0;
    each->in_use = false;
  }
  is_parked = is_running = false;
  pauses = forks = deleters = 0;
  in_flight_forget_parent();
  growth_forget_parent();
  scene_forget_parent();
  stack_text_forget_parent();
}

// A child would inherit the descriptor of a file that is being created, and with it the lock that says that its parent
// is alive.
void watchdog_before_fork(void) {
  forks++;
  for (record *each = records; each < records + RECORD_LIMIT; each++) {
    if (each->in_use) each->file.is_cancelled = true;
  }
}

void watchdog_after_fork_in_parent(void) { forks--; }

void watchdog_init(void) {
  wakeup_init(&wake);
  in_flight_listener.on_begin = watchdog_note_activity;
  in_flight_listener.on_end = wake_up;
  helper_threads_on_timeout = check_for_cpu;
}
