#include "trigger/conflicts.h"

#include <ruby.h>
#include <string.h>

static const struct {
  const char *path_part;
  const char *reason;
} CONFLICTS[] = {
    {"/mysql2/mysql2.", "mysql2 is loaded, and older MySQL client libraries do not retry after EINTR"},
    {"/rugged/rugged.", "rugged is loaded, and libssh2 does not retry after EINTR"},
    {"/vernier/version.rb", "Vernier is loaded, and its SIGPROF handler expects no signals but its own"},
    {"/pf2/pf2.", "Pf2 is loaded, and its SIGPROF handler expects no signals but its own"},
};

static VALUE loaded_features;
static long features_checked;
static const char *found;

void conflicts_init(void) {
  rb_global_variable(&loaded_features);
  loaded_features = rb_gv_get("$LOADED_FEATURES");
}

static void check(VALUE feature) {
  if (!RB_TYPE_P(feature, T_STRING)) return;
  for (size_t index = 0; index < sizeof CONFLICTS / sizeof *CONFLICTS; index++) {
    const char *part = CONFLICTS[index].path_part;
    if (memmem(RSTRING_PTR(feature), RSTRING_LEN(feature), part, strlen(part))) found = CONFLICTS[index].reason;
  }
}

const char *conflicts_find(void) {
  long count = RARRAY_LEN(loaded_features);
  for (long index = features_checked; index < count; index++) check(RARRAY_AREF(loaded_features, index));
  features_checked = count;
  return found;
}
