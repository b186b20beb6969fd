#include "platform/darwin.h"

#ifdef HAVE_MACH

#include <errno.h>
#include <libproc.h>
#include <mach/mach.h>
#include <pthread.h>
#include <unistd.h>

int64_t darwin_own_thread_id(void) {
  uint64_t id = 0;
  pthread_threadid_np(NULL, &id);
  return (int64_t)id;
}

static int64_t ns_of(time_value_t time) { return ((time.seconds * INT64_C(1000000)) + time.microseconds) * 1000; }

// Unlike mach_thread_self, pthread_mach_thread_np takes no reference to the port.
int64_t darwin_own_cpu_ns(void) {
  thread_basic_info_data_t info;
  mach_msg_type_number_t count = THREAD_BASIC_INFO_COUNT;
  mach_port_t port = pthread_mach_thread_np(pthread_self());
  if (thread_info(port, THREAD_BASIC_INFO, (thread_info_t)&info, &count) != KERN_SUCCESS) return DARWIN_UNKNOWN;
  return ns_of(info.user_time) + ns_of(info.system_time);
}

// The kernel takes these figures from THREAD_BASIC_INFO too, but reports the times in nanoseconds.
darwin_thread darwin_thread_of(int64_t id) {
  struct proc_threadinfo info;
  int saved_errno = errno;
  int bytes = proc_pidinfo(getpid(), PROC_PIDTHREADID64INFO, (uint64_t)id, &info, sizeof info);
  errno = saved_errno;
  if (bytes != (int)sizeof info) return (darwin_thread){.cpu_ns = DARWIN_UNKNOWN};
  return (darwin_thread){.cpu_ns = (int64_t)(info.pth_user_time + info.pth_system_time),
                         .is_runnable = info.pth_run_state == TH_STATE_RUNNING};
}

int64_t darwin_resident_bytes(void) {
  mach_task_basic_info_data_t info;
  mach_msg_type_number_t count = MACH_TASK_BASIC_INFO_COUNT;
  if (task_info(mach_task_self(), MACH_TASK_BASIC_INFO, (task_info_t)&info, &count) != KERN_SUCCESS)
    return DARWIN_UNKNOWN;
  return (int64_t)info.resident_size;
}

#endif
