#include "export/eval_lines.h"

#include <string.h>

static uint32_t literal(document *target, const char *text) { return document_string(target, text, strlen(text)); }

void eval_lines_forget(stack_tree *stacks, const named_frame *names, document *target) {
  uint32_t kernel_eval = literal(target, "Kernel#eval");
  uint32_t binding_eval = literal(target, "Binding#eval");
  // For each node, this holds the method whose binding an enclosing eval runs in. It is Qtrue for the eval's own node.
  VALUE *borrowed = calloc(stacks->nodes.count + 1, sizeof *borrowed);
  for (uint32_t index = 0; borrowed && index < stacks->nodes.count; index++) {
    stack_node *node = table_at(&stacks->nodes, index);
    const named_frame *named = &names[node->frame];
    const frame *each = stack_tree_frame(stacks, node->frame);
    VALUE above = node->parent == STACK_ROOT ? Qfalse : borrowed[node->parent];
    if (above == Qtrue) above = named->has_class ? each->handle : Qfalse;
    if (each->handle == above && each->kind == FRAME_PLAIN) node->line = 0;
    bool is_eval = named->function.name == kernel_eval || named->function.name == binding_eval;
    borrowed[index] = is_eval ? Qtrue : above;
  }
  free(borrowed);
}
