#include "retained/path_tree.h"

// The table can exceed PATH_NODE_LIMIT, because each node may need a PATH_DEEPER child, and roots are never refused.
void path_tree_init(path_tree *self) { table_init(self, sizeof(path_key), sizeof(path_node), 4 * PATH_NODE_LIMIT); }

static bool is_same_class(const path_node *left, const path_node *right) {
  return left->key.kind == right->key.kind && left->key.subject == right->key.subject &&
         left->key.line == right->key.line;
}

// Directly nested Arrays and Hashes fold into each other. Two with another object between them are unrelated.
static uint32_t fold_collection(const path_tree *self, const path_node *node) {
  for (uint32_t at = node->key.parent; path_tree_at(self, at)->key.kind == PATH_COLLECTION;) {
    const path_node *earlier = path_tree_at(self, at);
    bool is_same_edge = earlier->key.how.kind == node->key.how.kind && earlier->key.how.name == node->key.how.name;
    if (is_same_edge && is_same_class(earlier, node)) return at;
    at = earlier->key.parent;
  }
  return TABLE_NONE;
}

// The first step from a class to itself is kept, since it shows that there is a list or a tree, and names its link.
// A longer cycle is folded when the same name leads to the same class again.
static uint32_t fold_object(const path_tree *self, path_node *node) {
  bool is_nearest = true;
  for (uint32_t at = node->key.parent; !path_is_root(path_tree_at(self, at)); at = path_tree_at(self, at)->key.parent) {
    const path_node *earlier = path_tree_at(self, at);
    if (earlier->key.kind == PATH_COLLECTION) continue;
    if (is_same_class(earlier, node)) {
      if (earlier->last_name == node->last_name || (is_nearest && earlier->is_recursive)) return at;
      node->is_recursive |= is_nearest;
    }
    is_nearest = false;
  }
  return TABLE_NONE;
}

static void place(path_tree *self, uint32_t index) {
  path_node *node = path_tree_at(self, index);
  node->target = index;
  if (path_is_root(node)) return;
  const path_node *parent = path_tree_at(self, node->key.parent);
  node->depth = parent->depth + 1;
  node->last_name = node->key.how.name ? node->key.how.name : parent->last_name;
  uint32_t earlier = node->key.kind == PATH_COLLECTION ? fold_collection(self, node) : fold_object(self, node);
  if (earlier != TABLE_NONE) node->target = earlier;
}

static uint32_t find_or_add(path_tree *self, path_key key) {
  uint32_t index = table_find(self, &key);
  if (index != TABLE_NONE) return index;
  const path_node *parent = key.parent == TABLE_NONE ? NULL : path_tree_at(self, key.parent);
  if (parent && parent->key.kind == PATH_DEEPER) return key.parent;
  if (parent && (parent->depth >= PATH_DEPTH_LIMIT || self->count >= PATH_NODE_LIMIT)) {
    key = (path_key){.parent = key.parent, .kind = PATH_DEEPER};
  }
  index = table_intern(self, &key);
  if (index != TABLE_NONE) place(self, index);
  return index;
}

// Returns the class's highest superclass below Object, or below a class such as Struct that cannot be instantiated.
static VALUE family_of(VALUE klass) {
  for (;;) {
    VALUE above = rb_class_superclass(klass);
    if (!RTEST(above) || above == rb_cObject || above == rb_cBasicObject || !rb_get_alloc_func(above)) return klass;
    klass = above;
  }
}

// The nodes of a syntax tree have many classes, so its paths would rarely repeat and fold. So an object becomes a
// sibling of its holder if both were reached by the same name and their classes are related. Returns that holder, or
// NULL.
static const path_node *related_holder(const path_tree *self, const path_node *node) {
  if (node->key.kind != PATH_OBJECT || !node->last_name) return NULL;
  const path_node *holder = path_tree_at(self, node->key.parent);
  bool has_own_name = node->key.how.name != 0;
  for (; holder->key.kind == PATH_COLLECTION; holder = path_tree_at(self, holder->key.parent)) {
    has_own_name |= holder->key.how.name != 0;
  }
  bool is_alike = has_own_name && holder->key.kind == PATH_OBJECT && holder->last_name == node->last_name;
  return is_alike && family_of(holder->key.subject) == family_of(node->key.subject) ? holder : NULL;
}

uint32_t path_tree_step(path_tree *self, path_key key) {
  uint32_t known = self->count;
  uint32_t index = find_or_add(self, key);
  if (index == TABLE_NONE) return TABLE_NONE;
  const path_node *node = path_tree_at(self, index);
  const path_node *holder = index >= known && node->target == index ? related_holder(self, node) : NULL;
  if (!holder) return node->target;
  key.parent = holder->key.parent;
  key.how = holder->key.how;
  uint32_t beside = find_or_add(self, key);
  if (beside == TABLE_NONE) return TABLE_NONE;
  return path_tree_at(self, index)->target = path_tree_at(self, beside)->target;
}
