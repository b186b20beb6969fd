// Runs the cases of the file that the argument names, or else all.
#include "cases.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CASE_LIMIT = 256 };
static const double ROUNDING = 0.4e-6;

static struct {
  const char *file;
  const char *name;
  void (*run)(void);
} cases[CASE_LIMIT];
static int case_count;

void add_case(const char *file, const char *name, void (*run)(void)) {
  if (case_count == CASE_LIMIT) abort();
  cases[case_count].file = file;
  cases[case_count].name = name;
  cases[case_count++].run = run;
}

void expect_between(int line, const char *source, double actual, double least, double most) {
  if (actual > least - ROUNDING && actual < most + ROUNDING) return;
  printf("line %d: %s\n  expected: %.6f to %.6f\n       got: %.6f\n", line, source, least, most, actual);
  _exit(1);
}

void expect_text(int line, const char *source, const char *actual, const char *expected) {
  if (strcmp(actual, expected) == 0) return;
  printf("line %d: %s\n  expected: %s\n       got: %s\n", line, source, expected, actual);
  _exit(1);
}

static bool passes_alone(void (*run)(int), int argument) {
  pid_t child = fork();
  if (child == 0) {
    run(argument);
    _exit(0);
  }
  int status = -1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

void for_seeds(int count, void (*scenario)(int seed)) {
  for (int seed = 1; seed <= count; seed++) {
    if (passes_alone(scenario, seed)) continue;
    printf("with seed %d\n", seed);
    _exit(1);
  }
}

static void run_case(int index) { cases[index].run(); }

int main(int count, char **arguments) {
  if (setvbuf(stdout, NULL, _IONBF, 0) != 0) return 1;
  int passed = 0;
  int failed = 0;
  for (int index = 0; index < case_count; index++) {
    if (count > 1 && !strstr(cases[index].file, arguments[1])) continue;
    if (passes_alone(run_case, index)) {
      passed++;
    } else {
      failed++;
      printf("FAILED %s: %s\n\n", cases[index].file, cases[index].name);
    }
  }
  printf("%d passed, %d failed\n", passed, failed);
  return failed > 0 || passed == 0;
}
