#include "store/heap.h"

#include <string.h>

#include "base/block.h"
#include "base/table.h"
#include "platform/clock.h"
#include "platform/objects.h"
#include "platform/transient_heap.h"
#include "store/heap_peak.h"

// An export that takes longer than this was most likely abandoned.
#define EXPORT_PATIENCE_NS (5 * SECOND_NS)

enum { SURVIVAL_LIMIT = 1 << 15 };
#define BLOCKS_BYTES (SAMPLED_BLOCK_LIMIT * sizeof(live_object))

// Counts how many bytes of one line and class were collected, and how many survived a collection. Objects that are too
// young to have met a collection are scaled by that survival rate. Otherwise every line that makes garbage would look
// like a leak.
typedef struct {
  uint64_t line;
  double died;
  double survived;  // at this snapshot
  double remainder; // left over from rounding to whole objects
} survival;

struct heap {
  heap *next;
  recording *const *window;
  live_objects objects;
  live_object *blocks;  // by id; an unused entry has a weight of 0
  uint32_t block_limit; // above every id so far
  int64_t block_bytes;
  buffer dead; // live_object: see `heap_remove_dead_objects`
  int64_t dead_bytes;
  heap_peak peak;
  table survivals;
  heap_snapshot *latest;
  VALUE exporter; // the thread that took `latest`; only compared
  int64_t taken_ns;
  bool restarted; // since `latest` was taken
};

static heap *first;
static uint32_t collections_seen; // as Ruby counts them
static uint64_t majors_seen;
static bool ever_restarted;

heap *heap_new(recording *const *window) {
  heap *self = calloc(1, sizeof *self);
  if (self) self->blocks = block_new(BLOCKS_BYTES);
  if (!self || !self->blocks) {
    free(self);
    return NULL;
  }
  table_init(&self->survivals, sizeof(uint64_t), sizeof(survival), SURVIVAL_LIMIT);
  self->objects.random = (uint64_t)clock_wall_ns();
  self->window = window;
  self->next = first;
  first = self;
  return self;
}

void heap_free(heap *self) {
  if (!self) return;
  heap **link = &first;
  while (*link != self) link = &(*link)->next;
  *link = self->next;
  live_objects_clear(&self->objects);
  block_free(self->blocks, BLOCKS_BYTES);
  buffer_clear(&self->dead);
  buffer_clear(&self->peak.freed);
  table_clear(&self->survivals);
  heap_snapshot_release(self->latest);
  free(self);
}

size_t heap_bytes(const heap *self) {
  if (!self) return 0;
  return sizeof *self + live_objects_bytes(&self->objects) + table_bytes(&self->survivals) +
         (self->block_limit * sizeof(live_object)) + self->dead.capacity + self->peak.freed.capacity +
         heap_snapshot_bytes(self->latest);
}

static void restart(heap *self) {
  live_objects_clear(&self->objects);
  self->restarted = ever_restarted = true;
}

static void restart_all(void) {
  for (heap *each = first; each; each = each->next) {
    if (each->objects.count > 0) restart(each);
  }
}

// If we missed a collection, any address may be stale.
static void check_collections(uint32_t decided) {
  if (decided != collections_seen) restart_all();
  collections_seen = decided;
}

// Returns a hash of the class and of the innermost frames, up to the first that has a line number.
static uint32_t line_of(VALUE klass, const stack *walked) {
  uint64_t parts[3] = {klass};
  for (int at = 0; at < walked->depth && parts[2] == 0; at++) {
    parts[1] = walked->frames[at].handle;
    parts[2] = (uint64_t)walked->frames[at].line;
    parts[0] = table_hash(parts, sizeof parts);
  }
  return (uint32_t)parts[0];
}

static int64_t live_bytes(const heap *self) { return self->objects.live_bytes + self->dead_bytes + self->block_bytes; }

bool heap_follow(heap *self, VALUE object, VALUE klass, const stack *walked, uint32_t row, int64_t weight) {
  check_collections(objects_collections_decided());
  bool added = live_objects_add(&self->objects, (live_object){.address = object,
                                                              .weight = (uint32_t)weight,
                                                              .born = objects_collections_begun(),
                                                              .line = line_of(klass, walked),
                                                              .place = row,
                                                              .bytes = objects_slot_bytes(object),
                                                              .serial = self->peak.serial + 1});
  heap_peak_note_added(&self->peak, live_bytes(self));
  return added;
}

static survival *survival_at(const heap *self, uint32_t index) {
  return index == TABLE_NONE ? NULL : table_at(&self->survivals, index);
}

static void note_collected(heap *self, const live_object *object) {
  survival *line = survival_at(self, table_intern(&self->survivals, &(uint64_t){object->line}));
  if (line) line->died += (double)live_object_bytes(object);
}

void heap_place_block(heap *self, uint32_t id, const sampled_block *block, const stack *walked, uint32_t row) {
  if (id >= self->block_limit) self->block_limit = id + 1;
  self->blocks[id] = (live_object){.weight = 1,
                                   .born = block->born,
                                   .line = line_of(Qnil, walked),
                                   .place = row,
                                   .is_block = true,
                                   .is_estimate = block->bytes != block->size,
                                   .bytes = block->bytes};
}

static live_object *block_at(const heap *self, uint32_t id) {
  return id < self->block_limit && self->blocks[id].weight ? &self->blocks[id] : NULL;
}

void heap_add_block(heap *self, uint32_t id) {
  live_object *block = block_at(self, id);
  if (!block) return;
  block->serial = self->peak.serial + 1;
  self->block_bytes += block->bytes;
  heap_peak_note_added(&self->peak, live_bytes(self));
}

// Only a block that the GC freed counts towards its line's survival rate. An explicit free says nothing about what the
// next collection will do to the line's other blocks.
void heap_remove_block(heap *self, uint32_t id, bool was_collected) {
  live_object *block = block_at(self, id);
  if (!block) return;
  if (was_collected) note_collected(self, block);
  if (block->serial) self->block_bytes -= block->bytes;
  heap_peak_note_freed(&self->peak, block);
  block->weight = 0;
}

void heap_remove_dead_objects(heap *self) {
  for (size_t at = 0; at < self->dead.length; at += sizeof(live_object)) {
    heap_peak_note_freed(&self->peak, (const live_object *)(self->dead.bytes + at));
  }
  self->dead.length = 0;
  self->dead_bytes = 0;
}

// A body in the transient heap is not a malloc block, so it is counted with its object.
static void add_transient_body(heap *self, live_object *object) {
  int64_t body_bytes = (int64_t)transient_heap_size_of(object->address) - object->bytes;
  if (body_bytes <= 0) return;
  object->bytes += body_bytes;
  if (object->counted) return;
  recording_add(*self->window, object->place, VALUE_ALLOC_SPACE, object->weight * body_bytes);
  sampling_error_add(&(*self->window)->space_error, object->weight * body_bytes, body_bytes);
}

static object_fate judge(live_object *object, void *data) {
  heap *self = data;
  object_fate fate = objects_fate_of(object->address);
  add_transient_body(self, object);
  if (fate == FATE_DEAD) {
    note_collected(self, object);
    if (buffer_append(&self->dead, object, sizeof *object)) self->dead_bytes += live_object_bytes(object);
  }
  return fate;
}

void heap_sweep(void) {
  check_collections(objects_collections_begun() - 1);
  collections_seen++;
  if (objects_fate_of(rb_cObject) == FATE_DEAD) restart_all();
  bool is_major = majors_seen != objects_major_collections();
  majors_seen = objects_major_collections();
  for (heap *each = first; each; each = each->next) live_objects_sweep(&each->objects, is_major, judge, each);
}

bool heap_has_restarted(void) { return ever_restarted; }

// Returns NULL if no object of that line has died.
static survival *survival_of(const heap *self, const live_object *object) {
  return survival_at(self, table_find(&self->survivals, &(uint64_t){object->line}));
}

// A block is freed only when its object is swept, which can be long after marking has ended.
static bool has_survived(const live_object *object) {
  uint32_t ended = object->is_block ? objects_collections_swept() : objects_collections_decided();
  return (int32_t)(ended - object->born) > 0;
}

// Places are numbered through the slots of the sampled objects, and then through the blocks.
static uint32_t place_count(const heap *self) { return self->objects.capacity + self->block_limit; }

static live_object *live_at(const heap *self, uint32_t at) {
  if (at >= self->objects.capacity) return block_at(self, at - self->objects.capacity);
  return self->objects.slots[at].address ? &self->objects.slots[at] : NULL;
}

static void note_error(heap_snapshot *taken, heap_value value, const live_object *object, int64_t bytes) {
  sampling_error_add(&taken->errors[value], bytes, object->is_estimate ? 0 : object->bytes);
}

static heap_snapshot_entry *enter(heap *self, heap_snapshot *taken, live_object *object) {
  heap_snapshot_entry *entry = heap_snapshot_add(taken, self->latest, object);
  if (heap_peak_includes(&self->peak, object)) entry->values[HEAP_PEAK_BYTES] = live_object_bytes(object);
  note_error(taken, HEAP_PEAK_BYTES, object, entry->values[HEAP_PEAK_BYTES]);
  return entry;
}

static void count_live(heap *self, heap_snapshot *taken, live_object *object) {
  int64_t *values = enter(self, taken, object)->values;
  survival *line = has_survived(object) ? NULL : survival_of(self, object);
  double share = line ? line->survived / (line->survived + line->died) : 1;
  if (object->is_block) {
    values[HEAP_BYTES] = (int64_t)((double)object->bytes * share);
    taken->size.blocks += values[HEAP_BYTES];
  } else {
    double objects = (object->weight * share) + (line ? line->remainder : 0);
    values[HEAP_OBJECTS] = (int64_t)objects;
    values[HEAP_BYTES] = values[HEAP_OBJECTS] * object->bytes;
    if (line) line->remainder = objects - (double)values[HEAP_OBJECTS];
    taken->size.objects += values[HEAP_BYTES];
    sampling_error_add(&taken->errors[HEAP_OBJECTS], values[HEAP_OBJECTS], 1);
  }
  note_error(taken, HEAP_BYTES, object, values[HEAP_BYTES]);
}

static void count_all(heap *self, heap_snapshot *taken) {
  for (uint32_t index = 0; index < self->survivals.count; index++) {
    survival_at(self, index)->survived = survival_at(self, index)->remainder = 0;
  }
  for (uint32_t at = 0; at < place_count(self); at++) {
    const live_object *object = live_at(self, at);
    survival *line = object && has_survived(object) ? survival_of(self, object) : NULL;
    if (line) line->survived += (double)live_object_bytes(object);
  }
  for (uint32_t at = 0; at < place_count(self); at++) {
    if (live_at(self, at)) count_live(self, taken, live_at(self, at));
  }
  for (size_t at = 0; at < self->peak.freed.length; at += sizeof(live_object)) {
    enter(self, taken, (live_object *)(self->peak.freed.bytes + at));
  }
}

// The objects and blocks refer to rows of the current window, which is about to be freed.
static void forget_all(heap *self) {
  live_objects_clear(&self->objects);
  memset(self->blocks, 0, self->block_limit * sizeof(live_object));
  self->block_bytes = 0;
}

static object_fate keep_with_body(live_object *object, void *data) {
  add_transient_body(data, object);
  return FATE_YOUNG;
}

heap_snapshot *heap_take_snapshot(heap *self) {
  check_collections(objects_collections_decided());
  heap_remove_dead_objects(self);
  if (TRANSIENT_HEAP_EXISTS) live_objects_sweep(&self->objects, false, keep_with_body, self);
  bool is_wanted = recording_has(*self->window, VALUE_INUSE_SPACE);
  uint32_t freed_count = self->peak.freed.length / sizeof(live_object);
  uint32_t capacity = self->objects.count + self->block_limit + freed_count;
  heap_snapshot *taken = is_wanted ? heap_snapshot_new(self->latest, capacity) : NULL;
  if (taken) {
    count_all(self, taken);
  } else {
    if (is_wanted) restart(self);
    forget_all(self);
  }
  heap_peak_restart(&self->peak, live_bytes(self));
  if (!taken) return NULL;
  if (self->survivals.count == SURVIVAL_LIMIT) table_clear(&self->survivals);
  taken->restarted = self->restarted;
  self->restarted = false;
  heap_snapshot_release(self->latest);
  self->latest = heap_snapshot_hold(taken);
  self->exporter = rb_thread_current();
  self->taken_ns = clock_wall_ns();
  return taken;
}

void heap_each_live(const heap *self, void (*visit)(void *data, const live_object *), void *data) {
  for (uint32_t at = 0; at < place_count(self); at++) {
    if (live_at(self, at)) visit(data, live_at(self, at));
  }
}

const live_object *heap_block_at(const heap *self, const void *address) {
  return block_at(self, sampled_blocks_find(address));
}

const heap_snapshot *heap_latest_snapshot(const heap *self) { return self->latest; }

bool heap_await_export(const heap *self) {
  if (!self || !self->latest || !self->latest->exporting || self->exporter == rb_thread_current()) return false;
  if (clock_wall_ns() - self->taken_ns > EXPORT_PATIENCE_NS) return false;
  rb_thread_wait_for((struct timeval){.tv_usec = 1000});
  return true;
}

static uintptr_t new_address(uintptr_t address) { return rb_gc_location(address); }

// Runs during a garbage collection.
static void compact(RB_UNUSED_VAR(void *data)) {
  check_collections(objects_collections_begun());
  for (heap *each = first; each; each = each->next) {
    if (!live_objects_move(&each->objects, new_address)) restart(each);
  }
}

void heap_init(void) {
  static const rb_data_type_t root_type = {
      .wrap_struct_name = "Profiler::Heap",
      .function = {.dcompact = compact},
      .flags = RUBY_TYPED_FREE_IMMEDIATELY,
  };
  rb_gc_register_mark_object(TypedData_Wrap_Struct(0, &root_type, &collections_seen));
}
