/* Adds to the history. Writers take turns under the store's lock, and each step is either complete
 * or unseen, so a writer that is killed leaves a repository that git accepts. */
#include "engine/base/error.h"
#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/options/settings.h"
#include "engine/recipe/catalog.h"
#include "store/lock.h"
#include "store/repository.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

typedef int Turn; /* the descriptor that holds the lock, or -1 */
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(Turn, close, -1)

static bool create_repository(History *history, GError **error) {
  g_autofree char *draft = g_strconcat(history->path, "-XXXXXX", nullptr);
  g_autoptr(git_repository) repository = nullptr;
  bool made = g_mkdtemp_full(draft, 0777) != nullptr;
  if (made && !repository_check(history, git_repository_init(&repository, draft, true), error))
    return false;
  if (made && rename(draft, history->path) == 0) return repository_attach(history, error);
  return error_set(error, ERROR_FAILED, "cannot make %s: %s", history->path, g_strerror(errno));
}

static int find_link(const char *path [[maybe_unused]], const struct stat *status [[maybe_unused]],
                     int kind, struct FTW *walk [[maybe_unused]]) {
  return kind == FTW_SL;
}

/* A history from someone else must not lead our writes out of itself. */
static bool check_contained(History *history, GError **error) {
  if (nftw(history->path, find_link, 8, FTW_PHYS) <= 0 &&
      g_str_equal(git_repository_commondir(history->repository),
                  git_repository_path(history->repository)))
    return true;
  return error_set(error, ERROR_FAILED,
                   "%s links to files outside it, so it is not written; move it away",
                   history->path);
}

static Turn take_turn(History *history, GError **error) {
  Turn turn = lock_open(history->store, true, error);
  if (turn < 0) return -1;
  lock_wait(turn, LOCK_STORE);
  if (repository_attach(history, error) &&
      (history->repository || create_repository(history, error)) && check_contained(history, error))
    return turn;
  close(turn);
  return -1;
}

/* During our turn, a reference's lock file can only be a killed writer's. */
static void remove_stale_lock(const History *history, const char *reference) {
  g_autofree char *path = g_strdup_printf("%s/%s.lock", history->path, reference);
  unlink(path);
}

static int add_file(git_treebuilder *builder, History *history, const char *name, GBytes *bytes) {
  git_oid id;
  gsize size = 0;
  const void *data = bytes ? g_bytes_get_data(bytes, &size) : nullptr;
  int status = git_blob_create_from_buffer(&id, history->repository, size ? data : "", size);
  return status < 0 ? status
                    : git_treebuilder_insert(nullptr, builder, name, &id, GIT_FILEMODE_BLOB);
}

static int write_tree(git_tree **tree, History *history, const json_t *result, GBytes *recipe,
                      GBytes *functions) {
  g_autofree char *text = json_dumps(result, JSON_INDENT(2));
  g_autoptr(GBytes) figures = g_bytes_new_take(g_strconcat(text, "\n", nullptr), strlen(text) + 1);
  g_autoptr(git_treebuilder) builder = nullptr;
  git_oid id;
  int status = git_treebuilder_new(&builder, history->repository, nullptr);
  if (status == 0) status = add_file(builder, history, RECIPE_FILE, recipe);
  if (status == 0) status = add_file(builder, history, RESULT_FILE, figures);
  if (status == 0) status = add_file(builder, history, FUNCTIONS_FILE, functions);
  if (status == 0) status = git_treebuilder_write(&id, builder);
  return status == 0 ? git_tree_lookup(tree, history->repository, &id) : status;
}

static char *commit_message(const json_t *result) {
  const char *restored = json_text_at(result, "restores");
  gint64 bytes = json_integer_at(result, "bytes"), cycles = json_integer_at(result, "cycles");
  double gain = json_number_at(result, "gain");
  gint64 search = json_integer_at(result, "search");
  g_autofree char *cpu = text_one_line(json_text_at(result, "cpu"));
  g_autofree char *objective = text_one_line(json_text_at(result, "objective"));
  g_autofree char *cycles_text =
      cycles ? g_strdup_printf(", %" G_GINT64_FORMAT " cycles", cycles) : g_strdup("");
  return g_strdup_printf(
      "%s%s%sGain %.1f%% on %s, %s: %" G_GINT64_FORMAT " bytes%s (search %" G_GINT64_FORMAT ")\n\n"
      "Gain: %.6f\nBytes: %" G_GINT64_FORMAT "\nCycles: %" G_GINT64_FORMAT
      "\nCPU: %s\nObjective: %s\nSearch: %" G_GINT64_FORMAT "\n",
      *restored ? "Restore " : "", restored, *restored ? ". " : "", 100 * gain, cpu, objective,
      bytes, cycles_text, search, gain, bytes, cycles, cpu, objective, search);
}

static char *branch_reference(const json_t *result) {
  g_autofree char *branch =
      history_branch(json_text_at(result, "cpu"), scope_from_json(result),
                     json_number_at(result, "weight"), json_integer_at(result, "max_bytes"));
  return g_strconcat("refs/heads/", branch, nullptr);
}

/* Leaves `tip` NULL for a branch that does not exist yet. One that is damaged is an error. */
static int find_tip(git_commit **tip, History *history, const char *reference) {
  git_oid id;
  int status = git_reference_name_to_id(&id, history->repository, reference);
  if (status == GIT_ENOTFOUND) return 0;
  return status < 0 ? status : git_commit_lookup(tip, history->repository, &id);
}

static int move_branch(History *history, const char *reference, const git_oid *id) {
  g_autoptr(git_reference) branch = nullptr;
  remove_stale_lock(history, reference);
  remove_stale_lock(history, "HEAD");
  int status = git_reference_create(&branch, history->repository, reference, id, true, nullptr);
  return status < 0 ? status : git_repository_set_head(history->repository, reference);
}

/* Returns the new entry. */
static json_t *commit_files(History *history, json_t *result, GBytes *recipe, GBytes *functions,
                            GError **error) {
  g_autoptr(GDateTime) now = g_date_time_new_now_utc();
  g_autofree char *created = g_date_time_format(now, "%FT%T.%fZ");
  json_object_set_new(result, "created", json_string(created));
  g_autofree char *reference = branch_reference(result);
  g_autofree char *message = commit_message(result);
  g_autoptr(git_commit) parent = nullptr;
  g_autoptr(git_tree) tree = nullptr;
  g_autoptr(git_signature) author = nullptr;
  git_oid id;
  int status = find_tip(&parent, history, reference);
  if (status == 0) status = write_tree(&tree, history, result, recipe, functions);
  if (status == 0) status = git_signature_now(&author, "phaseview", "phaseview@localhost");
  if (status == 0)
    status = git_commit_create_v(&id, history->repository, nullptr, author, author, nullptr,
                                 message, tree, parent ? 1 : 0, parent);
  if (status == 0) status = move_branch(history, reference, &id);
  return repository_check(history, status, error) ? history_entry(history, reference, error)
                                                  : nullptr;
}

static json_t *result_figures(const json_t *summary, const json_t *event) {
  const json_t *best = json_object_get(event, "best");
  double weight = json_number_at(event, "weight");
  g_autofree char *objective = objective_name(weight);
  Scope scope = scope_from_json(summary);
  const char *compiler = catalog_get(scope.compiler)->name;
  return json_pack("{sI ss ss ss sf sI sf sI sI sI ss sb ss ss}", "search",
                   json_integer_at(summary, "id"), "program", json_text_at(summary, "program"),
                   "cpu", json_text_at(summary, "cpu"), "objective", objective, "weight", weight,
                   "max_bytes", json_integer_at(event, "max_bytes"), "gain",
                   json_number_at(event, "gain"), "bytes", json_integer_at(best, "bytes"), "cycles",
                   json_integer_at(best, "cycles"), "flash", json_integer_at(best, "flash"),
                   "compiler", compiler, "lto", scope.lto, compiler, scope_get_version(summary),
                   "fingerprint", json_text_at(summary, "fingerprint"));
}

/* One function to a line, so that git's own diff reads well. */
static GBytes *function_figures(GBytes *table) {
  g_autoptr(json_t) rows = table ? json_from_bytes(table) : nullptr;
  GString *text = g_string_new("[");
  for (size_t i = 0; i < json_array_size(rows); i++) {
    json_t *row = json_array_get(rows, i);
    g_autoptr(json_t) figures = json_pack(
        "{ss ss sO? sO?}", "file", json_text_at(row, "file"), "name", json_text_at(row, "name"),
        "bytes", json_object_get(row, "bytes"), "cycles", json_object_get(row, "cycles"));
    g_autofree char *line = json_dumps(figures, 0);
    g_string_append_printf(text, "%s\n%s", i ? "," : "", line);
  }
  return g_string_free_to_bytes(g_string_append(text, "\n]\n"));
}

static gint64 excess_flash(const json_t *result) {
  gint64 limit = json_integer_at(result, "max_bytes");
  return limit ? MAX(json_integer_at(result, "flash") - limit, 0) : 0;
}

static bool improves_on(const json_t *result, const json_t *earlier) {
  if (excess_flash(result) != excess_flash(earlier))
    return excess_flash(result) < excess_flash(earlier);
  return json_number_at(result, "gain") > json_number_at(earlier, "gain");
}

/* The branch's last commit for the same sources, workloads and compiler, if `result` is no better.
 */
static git_commit *find_better(History *history, const json_t *result) {
  g_autofree char *reference = branch_reference(result);
  git_commit *next = nullptr;
  find_tip(&next, history, reference);
  while (next) {
    g_autoptr(git_commit) commit = g_steal_pointer(&next);
    g_autoptr(json_t) earlier = repository_json(commit, RESULT_FILE);
    if (json_text_is(earlier, "fingerprint", json_text_at(result, "fingerprint")) &&
        g_str_equal(scope_get_version(earlier), scope_get_version(result)))
      return improves_on(result, earlier) ? nullptr : g_steal_pointer(&commit);
    git_commit_parent(&next, commit, 0);
  }
  return nullptr;
}

/* The branch's last commit, if it holds just this search's result. */
static git_commit *find_same(History *history, const json_t *result, GBytes *recipe) {
  g_autofree char *reference = branch_reference(result);
  g_autoptr(git_commit) tip = nullptr;
  find_tip(&tip, history, reference);
  g_autoptr(json_t) earlier = tip ? repository_json(tip, RESULT_FILE) : nullptr;
  g_autoptr(GBytes) held = tip ? repository_file(tip, RECIPE_FILE) : nullptr;
  json_object_del(earlier, "created");
  return json_equal(earlier, result) && held && g_bytes_equal(held, recipe) ? g_steal_pointer(&tip)
                                                                            : nullptr;
}

bool history_record(History *history, const json_t *summary, Event *result, bool always,
                    GError **error) {
  g_auto(Turn) turn = take_turn(history, error);
  if (turn < 0) return false;
  g_autoptr(json_t) figures = result_figures(summary, result->data);
  GBytes *recipe = g_hash_table_lookup(result->files, "recipe");
  g_autoptr(git_commit) kept =
      always ? find_same(history, figures, recipe) : find_better(history, figures);
  g_autoptr(GBytes) functions = function_figures(g_hash_table_lookup(result->files, "functions"));
  g_autoptr(json_t) entry = kept ? repository_entry(history, kept)
                                 : commit_files(history, figures, recipe, functions, error);
  if (!entry) return false;
  json_object_set(result->data, kept && !always ? "better_commit" : "commit",
                  json_object_get(entry, "commit"));
  return true;
}

json_t *history_restore(History *history, const char *revision, GError **error) {
  g_autoptr(git_commit) commit = repository_resolve(history, revision, error);
  if (!commit) return nullptr;
  g_autoptr(GBytes) recipe = repository_file(commit, RECIPE_FILE);
  g_autoptr(GBytes) functions = repository_file(commit, FUNCTIONS_FILE);
  g_autoptr(json_t) result = repository_json(commit, RESULT_FILE);
  if (!recipe || !json_is_object(result)) {
    error_set(error, ERROR_FAILED, "%s holds no recipe that phaseview saved", revision);
    return nullptr;
  }
  g_autoptr(json_t) entry = repository_entry(history, commit);
  json_object_set(result, "restores", json_object_get(entry, "commit"));
  g_auto(Turn) turn = take_turn(history, error);
  return turn < 0 ? nullptr : commit_files(history, result, recipe, functions, error);
}

json_t *history_tag(History *history, const char *name, const char *revision, GError **error) {
  g_autoptr(git_commit) commit = repository_resolve(history, revision, error);
  g_auto(Turn) turn = commit ? take_turn(history, error) : -1;
  if (turn < 0) return nullptr;
  int valid = 0;
  git_tag_name_is_valid(&valid, name);
  g_autoptr(git_commit) taken = valid ? repository_resolve(history, name, nullptr) : nullptr;
  if (!valid || taken) {
    error_set(error, valid ? ERROR_FAILED : ERROR_USAGE, "'%s' %s; choose another name", name,
              valid ? "names a revision already" : "cannot name a tag in git");
    return nullptr;
  }
  g_autofree char *reference = g_strconcat("refs/tags/", name, nullptr);
  remove_stale_lock(history, reference);
  git_oid id;
  int status =
      git_tag_create_lightweight(&id, history->repository, name, (git_object *)commit, false);
  return repository_check(history, status, error) ? repository_entry(history, commit) : nullptr;
}
