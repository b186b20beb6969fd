// Records GC events for the timeline. That needs the GC hook, so it is on only for sessions with a timeline.
#include "collect/gc_pauses.h"
#include "collect/source.h"

// Runs in the GC hook.
static void record(const gc_collection *ended) {
  SAMPLER_LOCK();
  tracked_thread *thread = sessions_active ? threads_of_this_native_thread() : NULL;
  recorded_collection collection = {
      .end_ns = ended->end_ns, .duration_ns = ended->duration_ns, .reason = ended->reason, .major = ended->major};
  if (thread) sessions_record(&(sample){.kind = SAMPLE_COLLECTION, .thread = thread, .collection = &collection});
}

static void start(const session *added) {
  gc_pauses_on_collection(record);
  if (added->settings.gc && added->settings.timeline) gc_pauses_acquire();
}

static void stop(const session *removed) {
  if (removed->settings.gc && removed->settings.timeline) gc_pauses_release();
}

const source gc_events_source = {.start = start, .stop = stop, .settle = gc_pauses_repair};
