#include "store/heap.h"

#include "base/table.h"
#include "platform/clock.h"
#include "platform/objects.h"

// An export that takes longer than this was most likely abandoned.
#define EXPORT_PATIENCE_NS (5 * SECOND_NS)

enum { SURVIVAL_LIMIT = 1 << 15, SMALLEST_SLOT_BYTES = 5 * sizeof(VALUE) };

// How many objects of one line and class died, and how many survived a collection. Objects too young to have met a
// collection are counted at that rate, or every line that makes garbage would look like a leak.
typedef struct {
  uint64_t line;
  double died;
  double survived;  // at this snapshot
  double remainder; // of rounding to whole objects
} survival;

struct heap {
  heap *next;
  live_objects objects;
  table survivals;
  heap_snapshot *latest;
  VALUE exporter; // the thread that took it; only compared
  int64_t taken_ns;
  bool restarted; // since then
};

static heap *first;
static uint32_t collections_seen; // as Ruby counts them
static uint64_t majors_seen;
static bool ever_restarted;

heap *heap_new(void) {
  heap *self = calloc(1, sizeof *self);
  if (!self) return NULL;
  table_init(&self->survivals, sizeof(uint64_t), sizeof(survival), SURVIVAL_LIMIT);
  self->objects.random = (uint64_t)clock_wall_ns();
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
  table_clear(&self->survivals);
  heap_snapshot_release(self->latest);
  free(self);
}

size_t heap_bytes(const heap *self) {
  if (!self) return 0;
  return sizeof *self + live_objects_bytes(&self->objects) + table_bytes(&self->survivals) +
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

// After a collection that went unseen, any address may be stale.
static void check_collections(uint32_t decided) {
  if (decided != collections_seen) restart_all();
  collections_seen = decided;
}

// The class, and the frames up to the first that has a line.
static uint32_t line_of(VALUE klass, const stack *walked) {
  uint64_t parts[3] = {klass};
  for (int at = 0; at < walked->depth && parts[2] == 0; at++) {
    parts[1] = walked->frames[at].handle;
    parts[2] = (uint64_t)walked->frames[at].line;
    parts[0] = table_hash(parts, sizeof parts);
  }
  return (uint32_t)parts[0];
}

bool heap_follow(heap *self, VALUE object, VALUE klass, const stack *walked, uint32_t row, int64_t weight) {
  check_collections(objects_collections_decided());
  return live_objects_add(&self->objects, (live_object){.address = object,
                                                        .weight = (uint32_t)weight,
                                                        .born = objects_collections_begun(),
                                                        .line = line_of(klass, walked),
                                                        .place = row});
}

static survival *survival_at(const heap *self, uint32_t index) {
  return index == TABLE_NONE ? NULL : table_at(&self->survivals, index);
}

static object_fate judge(const live_object *object, void *data) {
  heap *self = data;
  object_fate fate = objects_fate_of(object->address);
  survival *line =
      fate == FATE_DEAD ? survival_at(self, table_intern(&self->survivals, &(uint64_t){object->line})) : NULL;
  if (line) line->died += object->weight;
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

// NULL for a line none of whose objects has died.
static survival *survival_of(const heap *self, const live_object *object) {
  return survival_at(self, table_find(&self->survivals, &(uint64_t){object->line}));
}

static bool has_survived(const live_object *object, uint32_t decided) { return (int32_t)(decided - object->born) > 0; }

static void enter(heap *self, heap_snapshot *taken, live_object *object, uint32_t decided) {
  int64_t size = max_ns((int64_t)object->bytes, SMALLEST_SLOT_BYTES);
  survival *line = has_survived(object, decided) ? survival_of(self, object) : NULL;
  if (line) line->survived += object->weight;
  heap_snapshot_add(taken, self->latest, object, object->weight, object->weight * size);
}

static void discount_young(heap *self, const live_object *object, heap_snapshot_entry *entry) {
  survival *line = entry->objects > 0 ? survival_of(self, object) : NULL;
  if (!line) return;
  int64_t size = entry->bytes / entry->objects;
  line->remainder += (double)entry->objects * line->survived / (line->survived + line->died);
  entry->objects = (int64_t)line->remainder;
  entry->bytes = entry->objects * size;
  line->remainder -= (double)entry->objects;
}

static void count_objects(heap *self, heap_snapshot *taken) {
  uint32_t decided = objects_collections_decided();
  for (uint32_t index = 0; index < self->survivals.count; index++) {
    survival_at(self, index)->survived = survival_at(self, index)->remainder = 0;
  }
  for (uint32_t at = 0; at < self->objects.capacity; at++) {
    if (self->objects.slots[at].address) enter(self, taken, &self->objects.slots[at], decided);
  }
  for (uint32_t at = 0; at < self->objects.capacity; at++) {
    const live_object *object = &self->objects.slots[at];
    if (object->address && !has_survived(object, decided)) discount_young(self, object, &taken->entries[object->place]);
  }
}

void heap_measure(heap *const *owned) {
  for (uint32_t at = 0; *owned && at < (*owned)->objects.capacity; at++) {
    if (!(*owned)->objects.slots[at].address) continue;
    // Another Ractor can sweep at any moment.
    bool alone = objects_have_one_ractor();
    if (!*owned) return;
    if (!alone) {
      restart(*owned);
      return;
    }
    check_collections(objects_collections_decided());
    const live_objects *objects = &(*owned)->objects;
    VALUE object = at < objects->capacity ? objects->slots[at].address : 0;
    if (!object) continue;
    size_t bytes = objects_size(object);
    live_object *measured = *owned ? live_objects_find(&(*owned)->objects, object) : NULL;
    if (measured) measured->bytes = bytes;
    RB_GC_GUARD(object);
  }
}

heap_snapshot *heap_take_snapshot(heap *self) {
  check_collections(objects_collections_decided());
  heap_snapshot *taken = heap_snapshot_new(self->latest, self->objects.count);
  if (!taken) {
    restart(self); // its rows are about to go with their window
    return NULL;
  }
  count_objects(self, taken);
  if (self->survivals.count == SURVIVAL_LIMIT) table_clear(&self->survivals);
  taken->restarted = self->restarted;
  self->restarted = false;
  heap_snapshot_release(self->latest);
  self->latest = heap_snapshot_hold(taken);
  self->exporter = rb_thread_current();
  self->taken_ns = clock_wall_ns();
  return taken;
}

bool heap_await_export(const heap *self) {
  if (!self || !self->latest || !self->latest->exporting || self->exporter == rb_thread_current()) return false;
  if (clock_wall_ns() - self->taken_ns > EXPORT_PATIENCE_NS) return false;
  rb_thread_wait_for((struct timeval){.tv_usec = 1000});
  return true;
}

static uintptr_t new_address(uintptr_t address) { return rb_gc_location(address); }

// During GC.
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
