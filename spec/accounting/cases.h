// Declares cases and checks their results. Each case runs in a process of its own, since the modules keep state.
#pragma once

#define CASE(name)                                                                                                     \
  static void name(void);                                                                                              \
  __attribute__((constructor)) static void add_##name(void) { add_case(__FILE__, #name, name); }                       \
  static void name(void)

// Numbers must agree to six places, which for times is the nanosecond.
#define EXPECT(actual, expected) EXPECT_BETWEEN(actual, expected, expected)
#define EXPECT_BETWEEN(actual, least, most) expect_between(__LINE__, #actual, actual, least, most)
#define EXPECT_TEXT(actual, expected) expect_text(__LINE__, #actual, actual, expected)

void add_case(const char *file, const char *name, void (*run)(void));
void expect_between(int line, const char *source, double actual, double least, double most);
void expect_text(int line, const char *source, const char *actual, const char *expected);
// Runs the scenario with seeds from 1 on, each in a process of its own, and names the first that fails.
void for_seeds(int count, void (*scenario)(int seed));
