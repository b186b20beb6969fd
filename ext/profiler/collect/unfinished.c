// Notes the requests that are still running at a cut, so that their samples can be labelled as unfinished.
#include "collect/source.h"
#include "threads/in_flight.h"

static void cut(session *cut_session, int64_t now_ns) {
  in_flight_request found;
  for (int slot = 0; !cut_session->is_dump && in_flight_next(&slot, &found); slot++) {
    if (!found.endpoint[0]) continue;
    counts_add_unfinished(&cut_session->window->counts, found.request, in_flight_epoch_ns(found.started_ns),
                          now_ns - found.started_ns);
  }
}

const source unfinished_source = {.cut = cut};
