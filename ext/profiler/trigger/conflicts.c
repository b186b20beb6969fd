#include "trigger/conflicts.h"

#include <ruby.h>
#include <stdatomic.h>
#include <string.h>

#include "platform/interruption.h"

// A signal for a thread that blocks it goes to another, which may be asleep. Any thread blocks signals for a moment as
// it starts and ends, so an interruption is forgiven after this many signals, and it takes a few to give up.
enum { SIGNALS_TO_FORGIVE = 16, INTERRUPTIONS_BORNE = 3 };

static const struct {
  const char *path_part;
  bool crashes;
  const char *reason;
} CONFLICTS[] = {
    {"/mysql2/mysql2.", false, "mysql2 is loaded, and older MySQL client libraries do not retry after EINTR"},
    {"/rugged/rugged.", false, "rugged is loaded, and libssh2 does not retry after EINTR"},
    {"/vernier/version.rb", true, "Vernier is loaded, and its SIGPROF handler expects no signals but its own"},
    {"/pf2/pf2.", true, "Pf2 is loaded, and its SIGPROF handler expects no signals but its own"},
};

static VALUE loaded_features;
static long features_checked;
static const char *_Atomic found;
static const char *fatal;
static _Atomic int signals_owed;

void conflicts_init(void) {
  rb_global_variable(&loaded_features);
  loaded_features = rb_gv_get("$LOADED_FEATURES");
}

bool conflicts_note_signal(const void *context) {
  if (!interruption_broke_call(context)) {
    if (signals_owed > 0) signals_owed--;
    return false;
  }
  if (signals_owed <= (INTERRUPTIONS_BORNE - 1) * SIGNALS_TO_FORGIVE) {
    signals_owed += SIGNALS_TO_FORGIVE;
    return false;
  }
  found = "SIGPROF keeps interrupting system calls, as it does when a busy thread blocks signals";
  return true;
}

static void check(VALUE feature) {
  if (!RB_TYPE_P(feature, T_STRING)) return;
  for (size_t index = 0; index < sizeof CONFLICTS / sizeof *CONFLICTS; index++) {
    const char *part = CONFLICTS[index].path_part;
    if (!memmem(RSTRING_PTR(feature), RSTRING_LEN(feature), part, strlen(part))) continue;
    found = CONFLICTS[index].reason;
    if (CONFLICTS[index].crashes) fatal = found;
  }
}

const char *conflicts_find(void) {
  long count = RARRAY_LEN(loaded_features);
  for (long index = features_checked; index < count; index++) check(RARRAY_AREF(loaded_features, index));
  features_checked = count;
  return fatal ? fatal : found;
}

bool conflicts_are_fatal(void) { return conflicts_find() && fatal; }
