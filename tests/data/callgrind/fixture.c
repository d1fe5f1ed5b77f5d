// What scripts/make_callgrind_fixture counts: calls, a recursion and inlined code.

#include <valgrind/callgrind.h>

static volatile int sink;

__attribute__((always_inline)) static inline void inlined(int value) { sink = value; }

static void leaf(int turns) {
  for (int turn = 0; turn < turns; ++turn) inlined(turn);
}

static void branch(void) {
  leaf(10);
  leaf(20);
}

static void recurse(int depth) {
  leaf(1);
  if (depth > 0) recurse(depth - 1);
}

static void root(void) {
  branch();
  recurse(3);
  leaf(100);
}

int main(void) {
  CALLGRIND_TOGGLE_COLLECT;
  root();
  CALLGRIND_TOGGLE_COLLECT;
  return 0;
}
