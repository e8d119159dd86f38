/* Each revision is laid out as blocks, one for a file's plan and one for each function. The blocks
 * of both lie in one sorted tree, and those whose two sides differ are the changes. */
#include "engine/base/file.h"
#include "engine/base/json.h"
#include "engine/recipe/recipe.h"
#include "store/repository.h"

static int compare_blocks(const void *a, const void *b, void *data [[maybe_unused]]) {
  int order = strcmp(json_text_at(a, "file"), json_text_at(b, "file"));
  return order ? order : strcmp(json_text_at(a, "function"), json_text_at(b, "function"));
}

static void free_block(void *block) { json_decref(block); }

/* The block's "before" or "after", which is added if it is new. */
static json_t *block_side(GTree *blocks, const char *side, const char *file, const char *function) {
  g_autoptr(json_t) fresh =
      json_pack("{ss ss? sn sn}", "file", file, "function", function, "before", "after");
  json_t *block = g_tree_lookup(blocks, fresh);
  if (!block) g_tree_insert(blocks, block = json_incref(fresh), fresh);
  if (json_is_null(json_object_get(block, side)))
    json_object_set_new(block, side, json_pack("{s[] sn sn}", "lines", "bytes", "cycles"));
  return json_object_get(block, side);
}

/* Moves the text's lines into the side. */
static void take_lines(json_t *side, GString *text) {
  g_auto(GStrv) lines = g_strsplit(g_strchomp(text->str), "\n", -1);
  for (char **line = lines; *line; line++)
    json_array_append_new(json_object_get(side, "lines"), json_string(*line));
  g_string_truncate(text, 0);
}

static void add_file(GTree *blocks, const char *side, const RecipeFile *file) {
  g_autoptr(GString) text = g_string_new(nullptr);
  recipe_append_plan(text, file);
  take_lines(block_side(blocks, side, file->name, nullptr), text);
  for (GTreeNode *node = g_tree_node_first(file->functions); node; node = g_tree_node_next(node)) {
    recipe_append_sequence(text, g_tree_node_value(node));
    take_lines(block_side(blocks, side, file->name, g_tree_node_key(node)), text);
  }
}

/* A function's row names its source, whereas the recipe may have it under the LTO entry. */
static const char *get_entry_name(const Recipe *recipe, const char *source) {
  const RecipeFile *lto = g_tree_lookup(recipe->files, RECIPE_LTO_NAME);
  return lto && g_ptr_array_find_with_equal_func(lto->sources, source, g_str_equal, nullptr)
             ? lto->name
             : source;
}

static void add_figures(GTree *blocks, const char *side, const Recipe *recipe,
                        const git_commit *commit) {
  g_autoptr(json_t) rows = repository_json(commit, FUNCTIONS_FILE);
  for (size_t i = 0; i < json_array_size(rows); i++) {
    json_t *row = json_array_get(rows, i);
    json_object_update_existing(block_side(blocks, side,
                                           get_entry_name(recipe, json_text_at(row, "file")),
                                           json_text_at(row, "name")),
                                row);
  }
}

static bool add_revision(GTree *blocks, const char *side, git_commit *commit, GError **error) {
  g_autoptr(GBytes) bytes = repository_file(commit, RECIPE_FILE);
  g_autofree char *text = bytes ? file_bytes_text(bytes) : g_strdup("");
  g_autofree char *origin =
      g_strdup_printf("%.10s:" RECIPE_FILE, git_oid_tostr_s(git_commit_id(commit)));
  g_autoptr(Recipe) recipe = recipe_parse(text, origin, error);
  if (!recipe) return false;
  for (GTreeNode *node = g_tree_node_first(recipe->files); node; node = g_tree_node_next(node))
    add_file(blocks, side, g_tree_node_value(node));
  add_figures(blocks, side, recipe, commit);
  return true;
}

static gboolean add_change(void *block, void *value [[maybe_unused]], void *changes) {
  if (!json_equal(json_object_get(block, "before"), json_object_get(block, "after")))
    json_array_append(changes, block);
  return false;
}

json_t *history_diff(History *history, const char *from, const char *to, GError **error) {
  g_autoptr(git_commit) after = repository_resolve(history, to, error);
  g_autoptr(git_commit) before = after && from ? repository_resolve(history, from, error) : nullptr;
  if (!after || (from && !before)) return nullptr;
  if (!from) git_commit_parent(&before, after, 0);

  g_autoptr(GTree) blocks = g_tree_new_full(compare_blocks, nullptr, free_block, nullptr);
  if (before && !add_revision(blocks, "before", before, error)) return nullptr;
  if (!add_revision(blocks, "after", after, error)) return nullptr;
  json_t *changes = json_array();
  g_tree_foreach(blocks, add_change, changes);
  return json_pack("{so? so so}", "from", before ? repository_entry(history, before) : nullptr,
                   "to", repository_entry(history, after), "changes", changes);
}
