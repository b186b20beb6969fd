// Drives the real modules as collect/sampler.c and collect/lifetimes.c do, and stands in for the clocks and the VM.
#include "support.h"

#include <math.h>
#include <ruby/ractor.h>
#include <ruby/thread.h>
#include <ruby/version.h>

#include "collect/delays.h"
#include "collect/drain.h"
#include "collect/late_ticks.h"
#include "collect/lifetimes.h"
#include "collect/native_ticks.h"
#include "collect/noted_labels.h"
#include "collect/snapshots.h"
#include "collect/source.h"
#include "collect/ticks.h"
#include "collect/waits.h"
#include "platform/gc_lock.h"
#include "platform/job.h"
#include "platform/peek.h"
#include "platform/quick_clock.h"
#include "platform/scheduler.h"
#include "platform/vm_fibers.h"
#include "platform/vm_frames.h"
#include "platform/vm_ractors.h"
#include "platform/vm_raising.h"
#include "session/native_samples.h"
#include "session/other_threads.h"
#include "store/short_threads.h"
#include "threads/helper_thread.h"
#include "threads/labels.h"
#include "threads/walk.h"
#include "trigger/conflicts.h"
#include "trigger/cpu_timer.h"
#include "trigger/ticker.h"

#undef snprintf // Ruby's headers put their own in its place

enum { INTERVAL_MS = 10, NOBODY = -1, TEXT_BYTES = 512, LINE_LIMIT = 32, LABEL_LIMIT = 512 };
// No clock starts at zero, so that a reading cannot pass for a difference.
#define WALL_ZERO_NS (5000 * SECOND_NS)
#define CPU_ZERO_NS (70 * SECOND_NS)
#define DELAY_ZERO_NS (3 * SECOND_NS)

typedef struct {
  struct RTypedData object; // its Thread; first, so that the addresses are the same
  tracked_thread *record;   // NULL unless it is alive
  void *specific;           // its one thread-local value
  int64_t cpu_ns;
  int64_t delay_ns;
  int64_t sleeps;
  char stack;
  bool asked_for_gvl;
  VALUE context;
  scheduler_state state;
  bool is_on_core;
  int probes; // of its CPU clock, at this tick
  int label_count;
  struct scripted_labels {
    struct RArray array;
    VALUE items[3];
    struct RTypedData object;
    trace trace;
    struct RString texts[2];
  } labels[LABEL_LIMIT];
} scripted_thread;

static struct {
  options options;
  scripted_thread threads[SCRIPTED_THREADS];
  int acting;
  int holder;
  int64_t wall_ns;
  int64_t ticked_until_ns;
  int64_t gc_ns;
  gc_phase phase;
  bool in_other_ractor;
  bool hides_run_delay;
  int run_delay_reads;
  int stack_reads;
  bool wants_job;
  int jobs_run;
  int drained;
  int largest_drain;
  int listened;
  int stretch;
} world;

extern const source waits_source, gc_time_source, late_ticks_source, snapshots_source, noted_labels_source;
const source *const sources[] = {&waits_source,     &gc_time_source,      &late_ticks_source,
                                 &snapshots_source, &noted_labels_source, NULL};

static session the_session;
static recording *finished;
static meter_readings ledger_meters;
static governor the_governor;

static int64_t to_ns(double ms) { return ms == UNKNOWN ? CPU_UNKNOWN : llround(ms * 1e6); }
static double to_ms(int64_t ns) { return (double)ns / 1e6; }
static scripted_thread *acting(void) { return &world.threads[world.acting]; }
static tracked_thread *record(void) { return acting()->record; }
static scripted_thread *scripted(VALUE thread) { return (scripted_thread *)thread; }

static void count_drained(void (*drain)(void)) {
  world.drained = 0;
  drain();
  if (world.drained > world.largest_drain) world.largest_drain = world.drained;
}

static void on_resume(void) {
  if (snapshots_are_due()) count_drained(drain_in_hook);
}

static void run_job(void) {
  if (!world.wants_job || world.holder == NOBODY) return;
  int earlier = world.acting;
  world.acting = world.holder;
  world.wants_job = false;
  world.jobs_run++;
  waits_on_job(record(), false);
  if (vm_stacks_are_read()) noted_labels_refresh(record());
  count_drained(drain_in_job);
  late_ticks_sample(record(), false);
  world.acting = earlier;
}

// Ruby objects, as far as the macros of its headers read them.

static VALUE make_array(struct RArray *array, const VALUE *items, long length) {
  array->basic.flags = T_ARRAY;
  array->as.heap.len = length;
  array->as.heap.ptr = items;
  return (VALUE)array;
}

static VALUE make_string(struct RString *string, const char *text) {
  string->basic.flags = (VALUE)T_STRING | RSTRING_NOEMBED;
  string->as.heap.ptr = (char *)text;
#if RUBY_API_VERSION_CODE >= 30300
  string->len = (long)strlen(text);
#else
  string->as.heap.len = (long)strlen(text);
#endif
  return (VALUE)string;
}

static stack stack_of(char letter) {
  static frame only;
  only.handle = INT2FIX(letter);
  return (stack){.frames = &only, .depth = 1};
}

// The GVL.

#if VM_HAS_GVL_HOOKS
static rb_internal_thread_event_callback gvl_hook;

rb_internal_thread_event_hook_t *rb_internal_thread_add_event_hook(rb_internal_thread_event_callback callback,
                                                                   rb_event_flag_t events, void *data) {
  (void)events, (void)data;
  gvl_hook = callback;
  return (rb_internal_thread_event_hook_t *)&gvl_hook;
}
bool rb_internal_thread_remove_event_hook(rb_internal_thread_event_hook_t *hook) { return hook != NULL; }
// The event's data is a struct of one VALUE, or void on Ruby 3.2.
#define FIRE(event) gvl_hook(RUBY_INTERNAL_THREAD_EVENT_##event, (const void *)&(VALUE){(VALUE)acting()}, NULL)
#else
#define FIRE(event) (void)0
#endif

void release_gvl(void) {
  world.holder = NOBODY;
  acting()->sleeps++;
  acting()->state = SCHEDULER_ASLEEP;
  acting()->is_on_core = false;
  FIRE(SUSPENDED);
}

void ask_for_gvl(void) {
  if (!acting()->asked_for_gvl) FIRE(READY);
  acting()->asked_for_gvl = true;
}

void take_gvl(void) {
  ask_for_gvl();
  acting()->asked_for_gvl = false;
  world.holder = world.acting;
  FIRE(RESUMED);
  run_job();
}

// Sessions and threads.

void start(options chosen) {
  world.options = chosen;
  world.wall_ns = world.ticked_until_ns = WALL_ZERO_NS;
  the_session.threads = Qnil;
  the_session.settings = (recording_settings){.value_types = 1U << VALUE_SAMPLES | 1U << VALUE_CPU | 1U << VALUE_WALL,
                                              .max_depth = 8,
                                              .timeline = chosen.timeline,
                                              .gc = true,
                                              .interval_ns = to_ns(INTERVAL_MS)};
  threads_init(NULL);
  SOURCES_CALL(init);
  waits_listener = (struct waits_listener){.on_resume = on_resume};
  if (!snapshot_queue_reserve()) abort();
  vm_layout.has_stacks = true;
  vm_layout.is_read = !chosen.inexact;
  SOURCES_CALL(prepare, &the_session);
  if (!session_open(&the_session, world.wall_ns)) abort();
  sessions_add(&the_session);
  SOURCES_CALL(start, &the_session);
  set_interval(INTERVAL_MS);
  begin_thread(MAIN, 0);
}

void begin_thread(int thread, int origin) {
  world.acting = world.holder = thread;
  acting()->context = Qnil;
  acting()->stack = 'a';
  acting()->object.data = acting(); // its struct in the VM, and its fiber
  FIRE(READY);
  tracked_thread *added = acting()->record = threads_add((VALUE)acting(), thread, origin, CPU_HANDLE_NONE);
  threads_bind(added);
  waits_begin(added, GVL_HELD);
  run_delay_start(&added->run_delay, &added->meters, added->native_clock, origin == 0);
  SOURCES_CALL(begin_thread, added);
  sessions_add_thread(added);
}

void end_thread(void) {
  lifetimes_settle(record());
  SOURCES_CALL(end_thread, record());
  sessions_end_thread(record(), Qnil);
  threads_remove(record());
  acting()->record = NULL;
  world.holder = NOBODY;
}

static void end_window(void (*close_thread)(tracked_thread *thread, recording *next)) {
  recording *next = recording_new(the_session.settings, world.wall_ns);
  for (int thread = 0; thread < SCRIPTED_THREADS; thread++) {
    if (world.threads[thread].record) close_thread(world.threads[thread].record, next);
  }
  recording_free(finished);
  finished = session_cut(&the_session, next, world.wall_ns);
  short_threads_estimate(finished);
}

static void settle_and_close(tracked_thread *thread, recording *next) {
  lifetimes_settle_at(thread, world.wall_ns);
  session_cut_thread(&the_session, thread, next, world.wall_ns);
}

void cut(void) {
  drain_all();
  end_window(settle_and_close);
}

void act_as(int thread) { world.acting = thread; }
void move_to(char stack) { acting()->stack = stack; }

void set_labels(const char *tenant, int span) {
  if (acting()->label_count == LABEL_LIMIT) abort();
  struct scripted_labels *self = &acting()->labels[acting()->label_count++];
  self->trace = (trace){
      .owner.root_span_id = span, .request.root_span_id = span, .span_id = span, .endpoint = Qnil, .named_by = Qnil};
  self->object.data = &self->trace;
  self->items[CONTEXT_TRACE] = (VALUE)&self->object;
  self->items[CONTEXT_FIRST_LABEL] = make_string(&self->texts[0], "tenant");
  self->items[CONTEXT_FIRST_LABEL + 1] = make_string(&self->texts[1], tenant);
  VALUE context = make_array(&self->array, self->items, 3);
  if (vm_stacks_are_read()) noted_labels_change(record(), context);
  acting()->context = context;
}

// Time.

static void pass_as(scheduler_state state, bool is_on_core, double ms) {
  acting()->state = state;
  acting()->is_on_core = is_on_core;
  world.wall_ns += to_ns(ms);
}

void idle(double ms) { pass_as(SCHEDULER_ASLEEP, false, ms); }
void burn_aside(int thread, double ms) { world.threads[thread].cpu_ns += to_ns(ms); }
void collect_on_helper(double ms) { world.gc_ns += to_ns(ms); }
void hide_run_delay(bool hidden) { world.hides_run_delay = hidden; }

void burn(double ms) {
  burn_aside(world.acting, ms);
  pass_as(SCHEDULER_RUNNABLE, true, ms);
}

void wait_for_core(double ms) {
  acting()->delay_ns += to_ns(ms);
  pass_as(SCHEDULER_RUNNABLE, false, ms);
}

void collect_garbage(double ms) {
  gc_time_source.mark();
  world.gc_ns += to_ns(ms);
  burn(ms);
}

void collect_in_other_ractor(double ms) {
  world.in_other_ractor = true;
  gc_time_source.mark();
  world.in_other_ractor = false;
  world.gc_ns += to_ns(ms);
}

// Triggers.

void tick_in_gc(gc_phase phase) {
  int64_t from_ns = world.ticked_until_ns;
  world.ticked_until_ns += sessions_interval_ns * max_ns(1, (world.wall_ns - from_ns) / sessions_interval_ns);
  world.phase = phase;
  for (int thread = 0; thread < SCRIPTED_THREADS; thread++) world.threads[thread].probes = 0;
  ticks_on_wall_tick(from_ns, world.ticked_until_ns);
  world.phase = GC_NONE;
  run_job();
}

void tick(void) { tick_in_gc(GC_NONE); }

void send_sigprof(void) {
  ticks_on_signal(&world);
  run_job();
}

void set_interval(double ms) {
  world.ticked_until_ns = min_ns(world.ticked_until_ns, world.wall_ns);
  sessions_set_interval(to_ns(ms));
}

static void stay(char stack, double ms, void (*pass)(double ms)) {
  move_to(stack);
  for (int passed = 0; passed < ms; passed += INTERVAL_MS) {
    pass(INTERVAL_MS);
    tick();
  }
}

void run_at(char stack, double ms) { stay(stack, ms, burn); }

void wait_at(char stack, double ms) {
  release_gvl();
  stay(stack, ms, idle);
  take_gvl();
}

// Single modules.

static int64_t cpu_reading_ns(double ms) { return ms == UNKNOWN ? CPU_UNKNOWN : CPU_ZERO_NS + to_ns(ms); }
void restart_meters(double cpu_clock) {
  meters_start(&record()->meters, world.wall_ns, cpu_reading_ns(cpu_clock));
  record()->meters.waits_are_untimed = !VM_HAS_GVL_HOOKS;
}

void check_meters(void) { meters_check(&record()->meters, world.wall_ns, cpu_clock_own_ns()); }

void check_meters_at(double wall_clock, double cpu_clock) {
  meters_check(&record()->meters, WALL_ZERO_NS + to_ns(wall_clock), cpu_reading_ns(cpu_clock));
}

void note_wait(double released, double wanting_gvl) {
  record()->meters.open_released_ns += to_ns(released);
  record()->meters.open_ready_ns += to_ns(wanting_gvl);
}

void review_run_delay(void) {
  check_meters();
  run_delay_review(&record()->run_delay, &record()->meters, record()->native_clock);
}

double place_run_delay(void) { return run_delay_place_in_waits(&record()->run_delay, &record()->meters); }

void claim_gc(double ticked) {
  check_meters();
  gc_time_note_ticks(record(), to_ns(ticked));
  gc_time_claim(record());
}

void take_sample(time_kind kind, double weight) {
  check_meters();
  sample seen = {
      .thread = record(), .stack = stack_of(acting()->stack), .context = acting()->context, .end_ns = world.wall_ns};
  seen.ns[kind] = to_ns(weight);
  sessions_record(&seen);
}

static ledger *thread_ledger(void) { return session_ledger(&the_session, record()); }

static uint32_t row_at(time_kind kind, char letter) {
  stack walked = stack_of(letter);
  recording *window = the_session.window;
  return recording_row(window, (row_key){.end_ns = world.wall_ns,
                                         .stack = stack_tree_intern(&window->stacks, &walked, 1),
                                         .labels = LABELS_NONE,
                                         .thread = thread_ledger()->thread,
                                         .state = time_state(kind)});
}

void spend(time_kind kind, double ms) { ledger_meters.ns[kind] += to_ns(ms); }
void reopen_ledger(void) { ledger_open(thread_ledger(), thread_ledger()->thread, &ledger_meters); }
void end_batch(void) { ledger_end_batch(thread_ledger(), the_session.window, &ledger_meters); }
void announce_samples(time_kind kind, double weight) { ledger_meters.later_ns[kind] = to_ns(weight); }

void add_estimates(int count, time_kind kind, char stack, double weight) {
  for (; count > 0; count--) {
    ledger_add_estimate(thread_ledger(), the_session.window, &ledger_meters, kind, row_at(kind, stack), to_ns(weight));
  }
}

void add_exact(time_kind kind, char stack, double ms) {
  ledger_add_exact(thread_ledger(), the_session.window, &ledger_meters, kind, row_at(kind, stack), to_ns(ms));
}

static void close_only(tracked_thread *thread, recording *next) {
  ledger_close(thread_ledger(), the_session.window, &ledger_meters, world.wall_ns);
  thread_ledger()->thread = recording_thread(next, thread->id, thread->thread, thread->origin);
}

void close_ledger(void) { end_window(close_only); }

void start_governor(double requested, double target) {
  the_governor = (governor){.requested_ns = to_ns(requested), .interval_ns = to_ns(requested), .target = target};
}

double govern(double running_interval, double overhead) {
  governor_adjust(&the_governor, to_ns(running_interval), overhead);
  return to_ms(the_governor.interval_ns);
}

// Results.

#define APPEND(text, ...) (void)snprintf((text) + strlen(text), TEXT_BYTES - strlen(text), __VA_ARGS__)

double meter(time_kind kind) { return to_ms(meters_read(&record()->meters).ns[kind]); }
double period(void) { return to_ms(recording_period_ns(finished)); }
int run_delay_reads(void) { return world.run_delay_reads; }
int stack_reads(void) { return world.stack_reads; }
int intervals_per_tick(void) { return world.stretch; }
int jobs_run(void) { return world.jobs_run; }
int largest_drain(void) { return world.largest_drain; }

static void listen_to(RB_UNUSED_VAR(const sample *seen), RB_UNUSED_VAR(int64_t payload)) { world.listened++; }
static void drain_for_listener(void) { drain_listener(listen_to); }

int sample_for_listener(void) {
  snapshots_take_for(record(), STACK_INTERRUPTED, listen_to, 0, NULL);
  count_drained(drain_for_listener);
  return world.listened;
}

void set_overhead_target(double share) {
  the_session.governor.target = share;
  waits_source.start(&the_session);
}

const char *meters(void) {
  static const char *const names[TIME_KIND_COUNT] = {[TIME_RUNNING] = "running",     [TIME_GC] = "gc",
                                                     [TIME_RELEASED] = "released",   [TIME_BLOCKED] = "blocked",
                                                     [TIME_GVL_WAIT] = "gvl_wait",   [TIME_STALLED] = "stalled",
                                                     [TIME_PREEMPTED] = "preempted", [TIME_QUEUED] = "queued"};
  static char text[TEXT_BYTES];
  text[0] = 0;
  for (time_kind kind = 0; kind < TIME_KIND_COUNT; kind++) {
    if (meter(kind) != 0) APPEND(text, "%s%s %.12g", text[0] ? ", " : "", names[kind], meter(kind));
  }
  return text;
}

static const row *row_number(uint32_t index) { return table_at(&finished->rows, index); }

static bool belongs_to(const row *each, int thread) {
  if (each->key.thread == THREAD_OTHER) return false;
  return ((const recorded_thread *)table_at(&finished->threads, each->key.thread))->id == thread;
}

static const label_set *labels_in(const row *each) {
  size_t count = 0;
  return each->key.labels == LABELS_NONE ? NULL : label_sets_at(&finished->labels, each->key.labels, &count);
}

static void describe_stack(char *text, uint32_t index) { // NOLINT(misc-no-recursion): three frames at most
  static const char *const markers[MARKER_COUNT] = {
      [MARKER_BETWEEN_SAMPLES] = "?", [MARKER_GC] = "gc", [MARKER_GC_MARKING] = "mark", [MARKER_GC_SWEEPING] = "sweep"};
  if (index == STACK_BETWEEN_SAMPLES) {
    APPEND(text, "?");
    return;
  }
  const stack_node *node = table_at(&finished->stacks.nodes, index);
  if (node->parent != STACK_ROOT) {
    describe_stack(text, node->parent);
    APPEND(text, "/");
  }
  long code = FIX2LONG(stack_tree_frame(&finished->stacks, node->frame)->handle);
  char letter[] = {(char)code, 0};
  APPEND(text, "%s", code < MARKER_COUNT ? markers[code] : letter);
}

static void describe_row(char *text, const row *each) {
  static const char *const states[] = {[STATE_RUNNING] = "running",
                                       [STATE_GC] = "gc",
                                       [STATE_BLOCKED] = "blocked",
                                       [STATE_GVL_WAIT] = "waiting_for_gvl",
                                       [STATE_CPU_WAIT] = "waiting_for_cpu"};
  describe_stack(text, each->key.stack);
  APPEND(text, " %s", states[each->key.state]);
  const label_set *labels = labels_in(each);
  if (labels) {
    size_t length = 0;
    const char *tenant = pool_at(&finished->labels.texts, labels->texts[1], &length);
    APPEND(text, " tenant=%.*s span=%d", (int)length, tenant, (int)labels->span_id);
  }
  if (each->key.end_ns) APPEND(text, " @%.12g", to_ms(each->key.end_ns - WALL_ZERO_NS));
  int64_t wall_ns = each->values[VALUE_WALL];
  int64_t implied_cpu_ns = each->key.state == STATE_RUNNING || each->key.state == STATE_GC ? wall_ns : 0;
  APPEND(text, " %.12g", to_ms(wall_ns));
  if (each->values[VALUE_CPU] != implied_cpu_ns) APPEND(text, " (cpu %.12g)", to_ms(each->values[VALUE_CPU]));
}

static int by_text(const void *left, const void *right) { return strcmp(left, right); }

const char *profile_of(int thread) {
  char lines[LINE_LIMIT][TEXT_BYTES] = {0};
  size_t count = 0;
  for (uint32_t index = 0; index < finished->rows.count && count < LINE_LIMIT; index++) {
    const row *each = row_number(index);
    bool has_time = each->values[VALUE_WALL] || each->values[VALUE_CPU];
    if (has_time && belongs_to(each, thread)) describe_row(lines[count++], each);
  }
  qsort(lines, count, sizeof *lines, by_text);
  static char text[TEXT_BYTES];
  text[0] = 0;
  for (size_t line = 0; line < count; line++) APPEND(text, "%s%.100s", line ? ", " : "", lines[line]);
  return text;
}

double time_at(char stack) {
  int64_t total_ns = 0;
  for (uint32_t index = 0; index < finished->rows.count; index++) {
    char text[TEXT_BYTES] = "";
    describe_stack(text, row_number(index)->key.stack);
    if (text[0] == stack && !text[1]) total_ns += row_number(index)->values[VALUE_WALL];
  }
  return to_ms(total_ns);
}

totals totals_of(int thread) {
  totals sum = {0};
  for (uint32_t index = 0; index < finished->rows.count; index++) {
    const row *each = row_number(index);
    if (!belongs_to(each, thread)) continue;
    double wall = to_ms(each->values[VALUE_WALL]);
    sum.wall += wall;
    sum.cpu += to_ms(each->values[VALUE_CPU]);
    sum.running += each->key.state == STATE_RUNNING ? wall : 0;
    sum.gc += each->key.state == STATE_GC ? wall : 0;
    sum.negative_rows += wall < 0 || each->values[VALUE_CPU] < 0;
    sum.foreign_rows += labels_in(each) && labels_in(each)->span_id != (uint64_t)thread + 1;
  }
  return sum;
}

// Fakes, which ignore most of what they are given.
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

// The system. The linker sends these calls here.
int __wrap_clock_gettime(clockid_t clock, struct timespec *time) {
  *time = (struct timespec){.tv_sec = world.wall_ns / SECOND_NS, .tv_nsec = world.wall_ns % SECOND_NS};
  return 0;
}
pthread_t __wrap_pthread_self(void) { return (pthread_t)acting(); }
void *__wrap_pthread_getspecific(pthread_key_t key) { return acting()->specific; }
int __wrap_pthread_setspecific(pthread_key_t key, void *value) {
  acting()->specific = value;
  return 0;
}

// Clocks. A thread's handle is its number.
int64_t clock_kernel_tick_ns(void) { return to_ns(4); }
int64_t quick_clock_read_anew(quick_clock *self) { return world.wall_ns; }
bool cpu_clock_is_coarse(void) { return false; }
bool cpu_clock_is_per_thread(void) { return true; }
int64_t cpu_clock_own_ns(void) { return cpu_handle_read_ns(world.acting); }
int64_t cpu_clock_process_ns(void) {
  int64_t sum_ns = 0;
  for (int thread = 0; thread < SCRIPTED_THREADS; thread++) sum_ns += world.threads[thread].cpu_ns;
  return sum_ns;
}
int64_t cpu_clock_cost_ns(void) { return 0; }
int64_t cpu_clock_own_sleeps(void) { return acting()->sleeps; }
cpu_handle cpu_handle_own(void) { return world.acting; }
bool cpu_handle_usable(cpu_handle handle) { return handle != CPU_HANDLE_NONE; }
int64_t cpu_handle_read_ns(cpu_handle handle) {
  return handle == CPU_HANDLE_NONE ? CPU_UNKNOWN : CPU_ZERO_NS + world.threads[handle].cpu_ns;
}
// The clock of a thread that is on a core moves between the ticker's two readings.
int64_t cpu_handle_probe_ns(cpu_handle handle) {
  return cpu_handle_read_ns(handle) + (world.threads[handle].is_on_core && ++world.threads[handle].probes == 2);
}
scheduler_state scheduler_state_of(cpu_handle thread) { return world.threads[thread].state; }
int64_t scheduler_run_delay_ns(cpu_handle thread) {
  world.run_delay_reads++;
  return world.hides_run_delay ? CPU_UNKNOWN : DELAY_ZERO_NS + world.threads[thread].delay_ns;
}

// Ruby. The only method that is called is GC.measure_total_time.
VALUE rb_eLoadError;
ID(rb_intern)(const char *name) { return name[1]; }
ID rb_intern2(const char *name, long length) { return name[1]; }
VALUE rb_id2sym(ID id) { return id; }
void rb_raise(VALUE error, const char *format, ...) { abort(); }
void rb_debug_rstring_null_ptr(const char *function) { abort(); }
VALUE rb_thread_current(void) { return (VALUE)acting(); }
VALUE rb_thread_main(void) { return (VALUE)&world.threads[MAIN]; }
int ruby_stack_check(void) { return 0; }
int ruby_native_thread_p(void) { return 1; }
gc_phase objects_gc_phase(void) { return world.phase; }
int rb_during_gc(void) { return world.phase != GC_NONE; }
size_t rb_gc_stat(VALUE key) { return 900 + (world.gc_ns / MILLISECOND_NS); }
VALUE rb_mGC;
VALUE vm_ask(VALUE receiver, const char *method) { return world.options.gc_unmeasured ? Qfalse : Qtrue; }
bool objects_collection_is_major(void) { return false; }
void rb_gc_mark(VALUE object) { abort(); }
rb_ractor_local_key_t rb_ractor_local_storage_value_newkey(void) { return NULL; }
void rb_ractor_local_storage_value_set(rb_ractor_local_key_t key, VALUE value) {}
VALUE rb_ractor_local_storage_value(rb_ractor_local_key_t key) { return world.in_other_ractor ? Qnil : Qtrue; }
bool vm_shares_native_threads(void) { return false; }
bool vm_has_loose_barrier(void) { return false; }
vm_thread vm_gvl_holder(void) { return world.holder == NOBODY ? NULL : (vm_thread)&world.threads[world.holder]; }
void vm_ractors_request_job(vm_thread thread) { abort(); }
bool vm_ractors_job_awaits(vm_thread thread) { abort(); }
uint32_t vm_ractor_of(vm_thread thread) { abort(); }

// Stacks and labels.
VALUE labels_of(VALUE thread) { return scripted(thread)->context; }
VALUE labels_checked(VALUE context) { return RB_TYPE_P(context, T_ARRAY) ? context : Qnil; }
VALUE labels_peek(vm_fiber fiber, VALUE expected) { abort(); }
stack walk_current_thread(const tracked_thread *thread) { return stack_of(scripted(thread->thread)->stack); }
stack walk_other_thread(const tracked_thread *thread) {
  return vm_stacks_are_read() || VM_WALKS_OTHER_THREADS ? walk_current_thread(thread) : (stack){0};
}
int64_t labels_fiber_count(void) { return 0; }
vm_layout_findings vm_layout;
vm_fiber vm_fiber_of(vm_thread thread) { return thread; }
vm_fiber vm_fiber_resumer(vm_fiber fiber) { return NULL; }
VALUE vm_fiber_object(vm_fiber fiber) { abort(); }
bool vm_thread_has_stack(vm_thread thread) { return true; }
bool vm_stack_has_seen_jit(void) { return world.options.jit; }
int vm_stack_copy(vm_fiber fiber, stack_state state, raw_frame *frames, int limit) {
  world.stack_reads++;
  frames[0] = (raw_frame){.pc = scripted((VALUE)fiber)->stack, .flags = KIND_METHOD};
  return 1;
}
int vm_frames_resolve(const raw_frame *raw, int count, bool *is_whole, frame *frames) {
  world.drained++;
  world.wall_ns += to_ns(world.options.drain_cost);
  if (count > 0) frames[0] = stack_of((char)raw[0].pc).frames[0];
  return count;
}
bool vm_is_raising(const raw_frame *top) { return false; }
void vm_frames_mark_word(VALUE word) { abort(); }
bool peek_stack_has_room(void) { return true; }

// Triggers.
_Atomic bool ticker_parked;
void ticker_unpark(void) {}
void ticker_stretch(int intervals) { world.stretch = intervals; }
bool delays_on_wall_tick(int64_t from_ns, int64_t until_ns, bool is_busy) { return is_busy; }
bool cpu_timer_running(void) { return world.options.signals; }
bool cpu_timer_is_per_thread(void) { return true; }
void cpu_timer_add_thread(uint32_t slot, cpu_handle thread) {}
void cpu_timer_remove_thread(uint32_t slot) {}
void cpu_timer_check_ownership(void) {}
bool conflicts_note_signal(const void *context) { return false; }
void job_request(void) { world.wants_job = true; }
bool helper_threads_parked(void) { return false; }
void helper_threads_note_progress(int64_t now_ns) {}

// Features that stay off: native frames and the heap.
bool native_ticks_wanted(void) { return false; }
void captures_release(capture *first) {}
bool native_ticks_capture(const tracked_thread *thread, capture_list *list, const void *context) { return false; }
void native_ticks_capture_other(bool on_ruby_thread, const void *context) {}
int64_t native_samples_record(session *target, const sample *seen) { abort(); }
void other_threads_record(session *target, const sample *seen) { abort(); }
void memory_samples_record_object(session *target, uint32_t thread, const sample *seen) { abort(); }
void memory_samples_record_block(session *target, uint32_t thread, const sample *seen) { abort(); }
void memory_samples_record_growth(session *target, uint32_t thread, const sample *seen) { abort(); }
heap *heap_new(recording *const *window) { abort(); }
void heap_free(heap *self) {}
heap_snapshot *heap_take_snapshot(heap *self) { abort(); }
void heap_snapshot_end_export(heap_snapshot *self) {}
// NOLINTEND(misc-unused-parameters)

void watchdog_note_activity(void) {}
