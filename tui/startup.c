#include "tui/startup.h"

#include "engine/base/error.h"
#include "engine/base/paths.h"
#include "engine/options/options.h"
#include "tui/live.h"

#include <errno.h>
#include <unistd.h>

enum { PANEL_WIDTH = 74, STAGES_SHOWN = 8 };

static void draw_welcome(Rect area) {
  g_auto(Page) page = {.wrap = true, .hang = 7};
  page_add(&page, STYLE_TEXT,
           "phaseview searches for the order of optimizations that makes each function of an ARM "
           "C program smallest and fastest. To begin, name the sources:\n");
  page_add(&page, STYLE_TITLE, "  phaseview --cpu cortex-m4 src/*.c -- -Iinclude");
  page_add(&page, STYLE_TITLE, "  phaseview -p build/compile_commands.json --no-run\n");
  page_add(&page, STYLE_TEXT,
           "Or run `phaseview init` to write a phaseview.ini, which a bare `phaseview` follows.\n\n"
           "Enter\tTry it on the bundled example\n%d\tOpen the stored searches\nq\tQuit",
           VIEW_SEARCHES + 1);
  Rect box = rect_centre(area, PANEL_WIDTH, page_rows(&page, MIN(PANEL_WIDTH, area.width) - 4) + 4);
  page_draw(&page, rect_inset(draw_box(box, false, "No search is open"), 0, 1));
}

/* The last event of each stage. */
static GPtrArray *list_stages(Model *model) {
  g_autoptr(GPtrArray) records = model_records(model, EVENT_STAGE, -1);
  GPtrArray *stages = g_ptr_array_new();
  for (guint i = 0; i < records->len; i++) {
    json_t *stage = model_fields(model, records->pdata[i]);
    if (stages->len &&
        json_text_is(stages->pdata[stages->len - 1], "text", json_text_at(stage, "text")))
      g_ptr_array_set_size(stages, (int)stages->len - 1);
    g_ptr_array_add(stages, stage);
  }
  return stages;
}

static void draw_progress(Model *model, Rect area) {
  g_autoptr(GPtrArray) stages = list_stages(model);
  Rect inside = draw_box(rect_centre(area, PANEL_WIDTH, STAGES_SHOWN + 2), false, "Starting");
  for (int i = MAX((int)stages->len - inside.height, 0); i < (int)stages->len; i++) {
    const json_t *stage = stages->pdata[i];
    bool current = i == (int)stages->len - 1;
    double done = json_number_at(stage, "done"), total = json_number_at(stage, "total");
    Rect line = rect_cut_top(&inside, 1);
    draw_text(&line, current ? STYLE_KEY : STYLE_BETTER, current ? "▸ " : "✓ ");
    if (current && total > 0) {
      Rect meter = rect_cut_right(&line, line.width / 3);
      double seconds_left = json_number_at(stage, "seconds_left");
      g_autofree char *count =
          seconds_left ? g_strdup_printf(" %.0f/%.0f, %.0f s left ", done, total, seconds_left)
                       : g_strdup_printf(" %.0f/%.0f ", done, total);
      draw_right(&line, STYLE_DIM, count);

      draw_meter(meter, STYLE_METER, done / total);
    }
    draw_text(&line, current ? STYLE_TITLE : STYLE_TEXT, json_text_at(stage, "text"));
  }
}

static void draw_failure(Explorer *explorer, const json_t *ending, Rect area) {
  g_auto(Page) page = {.wrap = true, .scroll = explorer->failure};
  page_add(&page, STYLE_TEXT, "%s", json_text_at(ending, "reason"));
  Rect inside = draw_box(area, false, "✗ The search could not start");
  Rect advice = rect_cut_bottom(&inside, 1);
  page_draw(&page, inside);
  explorer->failure = page.scroll;
  draw_text(&advice, STYLE_DIM, "q quits and leaves this message on the terminal.");
}

void startup_draw(Explorer *explorer, Rect area) {
  if (!explorer->model)
    draw_welcome(area);
  else if (model_ending(explorer->model))
    draw_failure(explorer, model_ending(explorer->model), area);
  else
    draw_progress(explorer->model, area);
}

/* The example's phaseview.ini is read from its own directory; the search goes into our store. */
static bool start_example(Explorer *explorer, GError **error) {
  g_autofree char *directory = paths_data("examples/sensor");
  if (chdir(directory) != 0)
    return error_set(error, ERROR_FAILED, "cannot open %s: %s", directory, g_strerror(errno));
  const char *const words[] = {"--store", explorer->store, nullptr};
  g_autoptr(Settings) settings = options_parse("explore", words, error);
  [[maybe_unused]] int status = chdir(explorer->settings->directory);
  return settings && live_start(explorer, settings, error);
}

bool startup_act(Explorer *explorer, Action action) {
  if (!explorer->model && explorer->input.key == INPUT_ENTER) {
    GError *error = nullptr;
    start_example(explorer, &error);
    view_report(explorer, error);
    return true;
  }
  Page page = {.wrap = true, .scroll = explorer->failure};
  bool scrolled = page_act(&page, action);
  explorer->failure = page.scroll;
  return scrolled;
}
