/* A program's plans and sequences, and their text form: phaseview-recipe(5). */
#pragma once

#include "engine/recipe/baseline.h"
#include "engine/recipe/plan.h"

#define RECIPE_NAME "phaseview.recipe"
#define RECIPE_MAGIC "phaseview-recipe"
#define RECIPE_ALL_SYMBOLS "*"  /* in `kept_symbols` */
#define RECIPE_LTO_NAME "(lto)" /* of the entry for the sources under link-time optimization */
#define WHOLE_LEVEL "-O3"       /* of a file that is compiled whole */

/* Format 2 added GCC and the `measured`, `debug` and `size` lines, and continued lines. */
enum { RECIPE_FORMAT_LLVM = 1, RECIPE_FORMAT = 2 };

typedef struct {
  guint code_bytes, frame_bytes;
} FunctionSize;

/* One module's part of a recipe. */
typedef struct {
  char *name; /* the source's name, or RECIPE_LTO_NAME */
  Compiler compiler;
  Plan *plan;        /* null: the module is not tuned, and `baseline` says how it is compiled */
  Baseline baseline; /* for a tuned module, the fallback. For GCC, always the user's build. */
  Sequence *whole;   /* in place of a plan: the options of a file that whole.h compiles */
  GTree *functions;  /* owned name -> owned Sequence */
  GTree *sizes;      /* owned name -> owned FunctionSize; see compiler/sizes.h */
  const char *debug_level; /* of recipe_get_debug_level, if the search was of a debug build */

  /* Written as comments, and not read back. */
  char *comment;            /* for the entry's first line, or null */
  GTree *function_comments; /* owned name -> owned text */

  /* Only for the LTO entry. */
  GPtrArray *sources;      /* the owned names of the sources that the plan applies to */
  GPtrArray *kept_symbols; /* with LLVM: owned names that stay global whatever the link needs */
  bool adds_lto;           /* the user's build does not have LTO for all of them */
  char user_level[8];      /* of the user's build, which the link command may not repeat */
} RecipeFile;

/* What was measured: nothing, unlinked objects, phaseview's own link, or the user's link. */
typedef enum {
  FOOTPRINT_NONE,
  FOOTPRINT_OBJECTS,
  FOOTPRINT_WORKLOAD,
  FOOTPRINT_LINK
} FootprintKind;
extern const char *const footprint_kind_names[]; /* null-terminated */

/* A whole program's bytes. `stack` is that of the deepest call chain. */
typedef struct {
  FootprintKind kind;
  guint64 flash, ram, stack;
} Footprint;

typedef struct {
  Compiler compiler;
  char *cpu;
  char *version;       /* of the compiler that the search used */
  GTree *files;        /* name -> RecipeFile */
  Footprint footprint; /* of the search's result */
  char *comment;       /* one line that follows the header, or null; not read back */
} Recipe;

Recipe *recipe_new(const char *cpu, const char *version);
Recipe *recipe_new_for(Compiler compiler, const char *cpu, const char *version);
void recipe_free(Recipe *recipe);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recipe, recipe_free)

/* The entry of that name, which is added if it is new. The recipe owns it. */
RecipeFile *recipe_file(Recipe *recipe, const char *name);
void recipe_file_set(RecipeFile *file, const char *function, const Sequence *sequence);

/* The sequence of a function that the entry does not list. */
Sequence recipe_file_get_default_sequence(const RecipeFile *file);

bool recipe_file_is_lto(const RecipeFile *file);

/* "-O0" or "-Og" if `level`, a command's last -O option, is one of those; "none" if it is null;
 * else null. The result is static. */
const char *recipe_get_debug_level(const char *level);

/* Whether the entry applies to a command whose last -O option is `level`, which may be null. It
 * does not to a debug build that it was not made from. */
bool recipe_file_accepts_level(const RecipeFile *file, const char *level, bool has_debug_info);

/* An entry for LLVM without `debug` and `size` lines, so it may be from a recipe in format 1. */
bool recipe_file_lacks_conditions(const RecipeFile *file);

/* An empty tree that owns its string keys and its values. */
GTree *recipe_new_name_tree(void);

/* Errors begin with `origin` and the line number. */
Recipe *recipe_parse(const char *text, const char *origin, GError **error);
Recipe *recipe_load(const char *path, GError **error);
char *recipe_text(const Recipe *recipe);
char *recipe_file_text(const RecipeFile *file);

/* The lines of an entry before its functions, and those of one function, for a display that wraps
 * them itself. */
void recipe_append_plan(GString *text, const RecipeFile *file);
void recipe_append_sequence(GString *text, const Sequence *sequence);
