#include "platform/vm_threads.h"

#include <ruby/thread.h>

#include "platform/peek.h"

// How far the survey looks into each struct, and how far into a thread its link in the GVL's queue can be.
enum { RACTOR_WORDS = 128, THREAD_WORDS = 96, QUEUE_DISTANCE_WORDS = 12, LINK_DISTANCE_WORDS = 32 };
enum { LINK_NEXT, LINK_PREVIOUS };

static _Atomic uintptr_t main_thread, ractor, vm;
static _Atomic int holder_word, queue_word, name_word;

static uintptr_t address_of(uintptr_t base, int word) { return base + (word * sizeof base); }

static void *copy_ractor(void *words) {
  for (int word = 0; word < RACTOR_WORDS; word++) ((uintptr_t *)words)[word] = peek_word(ractor, word);
  return words;
}

// The holder is the word that points to this thread only while it has the GVL. The queue is the first list after it.
static void find_gvl(void) {
  uintptr_t thread = (uintptr_t)vm_thread_of(rb_thread_current());
  uintptr_t released[RACTOR_WORDS];
  if (!rb_thread_call_without_gvl(copy_ractor, released, NULL, NULL)) return;
  int holder = 0;
  while (holder < RACTOR_WORDS && (released[holder] == thread || peek_word(ractor, holder) != thread)) holder++;
  for (int word = holder + 1; holder < RACTOR_WORDS && word <= holder + QUEUE_DISTANCE_WORDS; word++) {
    if (peek_word(peek_word(ractor, word), LINK_PREVIOUS) != address_of(ractor, word)) continue;
    holder_word = holder;
    queue_word = word;
    return;
  }
}

void vm_threads_survey(VALUE named, VALUE name) {
  if (!vm_layout.has_stacks) return;
  main_thread = (uintptr_t)vm_thread_of(rb_thread_main());
  ractor = peek_word(main_thread, THREAD_RACTOR);
  vm = peek_word(main_thread, THREAD_VM);
  for (int word = 1; !name_word && word < THREAD_WORDS && RB_TYPE_P(name, T_STRING); word++) {
    if (peek_word((uintptr_t)vm_thread_of(named), word) == name) name_word = word;
  }
  if (!holder_word) find_gvl();
}

static bool is_thread(uintptr_t address) {
  uintptr_t words[THREAD_VM + 1];
  return peek(address, words, sizeof words) && words[THREAD_RACTOR] == ractor && words[THREAD_VM] == vm;
}

vm_thread vm_threads_main(void) { return (vm_thread)main_thread; }
vm_thread vm_threads_gvl_holder(void) { return holder_word ? (vm_thread)peek_word(ractor, holder_word) : NULL; }
VALUE vm_threads_name(vm_thread thread) { return name_word ? peek_word((uintptr_t)thread, name_word) : Qnil; }

// The list is circular, and one of its links is the head in the Ractor's struct, which is not a thread.
int vm_threads_list(vm_thread *threads, int limit) {
  int count = 0;
  uintptr_t link = main_thread;
  for (int steps = 0; link && steps <= limit && count < limit; steps++) {
    if (is_thread(link)) threads[count++] = (vm_thread)link;
    link = peek_word(link, LINK_NEXT);
    if (link == main_thread) break;
  }
  return count;
}

static vm_thread thread_around(uintptr_t link) {
  for (int word = 0; word < LINK_DISTANCE_WORDS; word++) {
    if (is_thread(address_of(link, -word))) return (vm_thread)address_of(link, -word);
  }
  return NULL;
}

int vm_threads_gvl_waiters(vm_thread *threads, int limit) {
  int count = 0;
  uintptr_t link = queue_word ? peek_word(ractor, queue_word) : 0;
  for (; link && link != address_of(ractor, queue_word) && count < limit; link = peek_word(link, LINK_NEXT)) {
    threads[count] = thread_around(link);
    if (!threads[count++]) return count - 1;
  }
  return count;
}
