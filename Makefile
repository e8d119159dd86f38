# `make` builds $(BUILD)/phaseview, which runs in place. Its helpers lie in $(BUILD)/libexec.
BUILD ?= build
PREFIX ?= /usr/local
LLVM_CONFIG ?= llvm-config-22
CFLAGS ?= -O2 -g
PACKAGES = glib-2.0 jansson libxxhash libelf libdw capstone sqlite3 libgit2 ncursesw zlib

WARNINGS = -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes \
	-Wno-missing-field-initializers $(if $(CI),-Werror)
# These find nothing before set-up has run, so the targets that run it build in a second make.
ask = $(shell $(1) 2>/dev/null)
# The sources need GCC 16 or clang 22. Set-up installs the latter, which replaces an older default.
CC_IS_SUPPORTED := $(call ask,$(CC) -dM -E -xc /dev/null 2>/dev/null | \
	awk '$$2 == "__GNUC__" && $$3 >= 16 || $$2 == "__clang_major__" && $$3 >= 22 { print "yes" }')
ifeq ($(origin CC)$(CC_IS_SUPPORTED),default)
CC = clang-22
CC_IS_SUPPORTED := $(call ask,command -v $(CC))
endif
REQUIRE_TOOLS = $(if $(and $(PACKAGE_LIBS),$(LLVM_LIBS)),,$(error Libraries are missing; run `make setup`)) \
	$(if $(CC_IS_SUPPORTED),,$(error CC=$(CC) is not GCC 16, clang 22 or newer; run `make setup` and leave CC unset))
PACKAGE_LIBS := $(call ask,pkg-config --libs $(PACKAGES))
LLVM_LIBS := $(call ask,$(LLVM_CONFIG) --ldflags --libs)
INCLUDES := -I. -D_GNU_SOURCE \
	$(patsubst -I%,-isystem %,$(call ask,pkg-config --cflags $(PACKAGES))) \
	-isystem $(call ask,$(LLVM_CONFIG) --includedir)
ALL_CFLAGS = -std=gnu23 -pthread $(WARNINGS) $(INCLUDES) $(CFLAGS) $(SANITIZE)
LIBS = -Wl,--as-needed $(PACKAGE_LIBS) -lsupc++ -lm
# LLVM spends much of its time in malloc. The sanitizers bring their own.
ALLOCATOR = $(if $(SANITIZE),,-Wl$(comma)--no-as-needed -lmimalloc)
comma = ,
SUBMAKE_FLAGS = -s --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

# Only the worker links LLVM, so that the other commands start fast and work without it.
WORKER_SOURCES = $(wildcard engine/compiler/llvm/worker/*.c engine/compiler/llvm/worker/*/*.c)
LIBRARY_SOURCES = $(filter-out %/main.c,$(sort $(shell find cli tui store engine -name '*.c' \
	-not -path '*/worker/*' -not -path '*/plugin/*' -not -path '*/runtime/*')))
UNIT_SOURCES = $(wildcard tests/unit/test_*.c)
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
LIBRARY = $(BUILD)/libphaseview.a
UNIT_TESTS = $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(UNIT_SOURCES))

.PHONY: all setup run test unit-tests sanitize lint format clean
.SECONDARY:
all: $(BUILD)/phaseview $(addprefix $(BUILD)/libexec/,phaseview phaseview-worker) $(BUILD)/share

$(BUILD)/obj/%.o: %.c
	$(REQUIRE_TOOLS)
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -MMD -MP -c $< -o $@

$(LIBRARY): $(call objects,$(LIBRARY_SOURCES))
	rm -f $@ && $(AR) qcs $@ $^

# The command holds only `cc`, which must start fast. With these libraries alone, the link fails if
# `cc` comes to need a slow one.
CC_COMMAND_LIBS = $(filter -L% -lglib% -ljansson -lxxhash -lelf,$(PACKAGE_LIBS)) -lm
$(BUILD)/phaseview: $(call objects,cli/cc/main.c) $(LIBRARY) | $(BUILD)/libexec/phaseview
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) $^ $(CC_COMMAND_LIBS) -o $@

$(BUILD)/libexec/phaseview: $(call objects,cli/main.c) $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

$(BUILD)/libexec/phaseview-worker: $(call objects,$(WORKER_SOURCES)) $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) $^ $(LIBS) $(LLVM_LIBS) $(ALLOCATOR) -o $@

# The plugin runs inside qemu, so it takes no sanitizer. The start-up code runs on any Cortex-M:
# without its attributes, a linker joins it with code of any float ABI.
all: $(addprefix $(BUILD)/libexec/,phaseview-plugin.so phaseview-start.o phaseview.ld)
$(BUILD)/libexec/phaseview-plugin.so: $(wildcard engine/machine/run/plugin/*) engine/machine/run/trace.h
	$(REQUIRE_TOOLS)
	@mkdir -p $(@D)
	$(CC) -std=gnu23 $(WARNINGS) -I. -O2 -g -shared -fPIC -fvisibility=hidden $(filter %.c,$^) -o $@

# These record the user's build. The library runs inside its compilers, so it takes no sanitizer.
all: $(addprefix $(BUILD)/libexec/,phaseview-record phaseview-record.so)
$(BUILD)/libexec/phaseview-record: $(call objects,engine/project/record/runtime/helper.c) $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

$(BUILD)/libexec/phaseview-record.so: $(call objects,pic/engine/project/record/runtime/preload.c)
	@mkdir -p $(@D)
	$(CC) -shared $(LDFLAGS) $^ -o $@

# The loops' plugin runs inside clang, and so takes none either. It runs the passes that clang lists.
CLANG_PLUGIN_SOURCES = engine/recipe/loop.c engine/base/protocol.c \
	$(addprefix engine/compiler/llvm/,plugin/loops_plugin.c worker/values.c) \
	$(wildcard engine/compiler/llvm/worker/loops*.c)
all: $(addprefix $(BUILD)/libexec/,phaseview-clang.so phaseview-O3.passes)
$(BUILD)/obj/pic/%.o: %.c
	$(REQUIRE_TOOLS)
	@mkdir -p $(@D)
	$(CC) -std=gnu23 $(WARNINGS) $(INCLUDES) -O1 -fPIC -fvisibility=hidden -ffunction-sections \
		-MMD -MP -c $< -o $@

$(BUILD)/libexec/phaseview-clang.so: $(call objects,$(addprefix pic/,$(CLANG_PLUGIN_SOURCES)))
	@mkdir -p $(@D)
	$(CC) -shared -Wl,--gc-sections,-z,defs $(LDFLAGS) $^ $(LIBS) $(LLVM_LIBS) -o $@

$(BUILD)/libexec/phaseview-O3.passes:
	@mkdir -p $(@D)
	clang-22 --target=arm-none-eabi -O3 -mllvm -print-pipeline-passes -c -xc /dev/null \
		-o /dev/null >$@.tmp && mv $@.tmp $@

$(BUILD)/libexec/phaseview-start.o: engine/machine/link/runtime/start.c
	@mkdir -p $(@D)
	clang-22 --target=arm-none-eabi -mcpu=cortex-m0 $(filter-out -Wmissing-prototypes,$(WARNINGS)) \
		-isystem /usr/lib/picolibc/arm-none-eabi/include -Os -ftls-model=local-exec \
		-ffunction-sections -fdata-sections -c $< -o $@.tmp
	arm-none-eabi-objcopy --remove-section .ARM.attributes $@.tmp $@ && rm $@.tmp

$(BUILD)/libexec/phaseview.ld: engine/machine/link/runtime/link.ld
	install -Dm644 $< $@

# Set-up builds a qemu only where the system's takes no plugins.
QEMU ?= $(BUILD)/qemu
all: $(if $(wildcard $(QEMU)/qemu-arm),$(BUILD)/libexec/qemu-arm)
$(BUILD)/libexec/qemu-arm: $(QEMU)/qemu-arm
	install -D $< $@

# Data files keep the checkout's layout, both here and when installed.
$(BUILD)/share:
	@mkdir -p $(@D)
	ln -sfnr . $@

$(BUILD)/tests/%: $(BUILD)/obj/tests/unit/%.o $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

$(BUILD)/tests/store_events: $(call objects,tests/screens/store_events.c) $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

$(BUILD)/tests/planted-worker: $(call objects,tests/faults/planted.c $(WORKER_SOURCES)) $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) $^ $(LIBS) $(LLVM_LIBS) -Wl,--wrap=LLVMRunPassesOnFunction -o $@

unit-tests: $(BUILD)/tests/bench-tables
unit-tests: $(BUILD)/tests/planted-worker $(UNIT_TESTS) $(BUILD)/tests/store_events

# Writes the parts of the manual pages that come from the program's tables.
.PHONY: manuals
manuals: all $(BUILD)/tests/test_manuals
	UPDATE=1 $(BUILD)/tests/test_manuals

setup:
	@scripts/setup run build
	@scripts/build-qemu $(QEMU)

.PHONY: ready
ready: setup
	@echo "Building $(BUILD)/phaseview"
	@$(MAKE) $(SUBMAKE_FLAGS) all

run: ready
	@cd examples/sensor && \
		"$(abspath $(BUILD))/phaseview" --store "$(abspath $(BUILD))/example-store" --lto $(OPTIONS)

# TESTS names some test files, such as tests/e2e/search.sh or build/tests/test_recipe.
test: ready
	@scripts/setup test
	@$(MAKE) $(SUBMAKE_FLAGS) unit-tests
	@scripts/run-tests $(BUILD) $(TESTS)

# With clang, whose one runtime sends the reports of both sanitizers to the test runner's files.
SANITIZERS = -fsanitize=address,undefined -fno-sanitize=function -fno-omit-frame-pointer
# These test generated code, scripts or packaging rather than phaseview's use of memory.
UNSANITIZED_TESTS = boot completion fuzz gcc_plugin install makefile ordinary_c runner
sanitize: export TEST_SKIP = $(UNSANITIZED_TESTS) $(SKIP)
sanitize: setup
	@scripts/setup sanitize
	@$(MAKE) $(SUBMAKE_FLAGS) test BUILD=$(BUILD)-sanitize QEMU=$(QEMU) CC=clang-22 CFLAGS='-O1 -g' \
		SANITIZE='$(SANITIZERS)'

# The command queue and the event stream, while the explorer steers real searches.
.PHONY: sanitize-threads
sanitize-threads: setup
	@scripts/setup sanitize test
	@$(MAKE) $(SUBMAKE_FLAGS) all BUILD=$(BUILD)-threads QEMU=$(QEMU) CC=clang-22 CFLAGS='-O1 -g' \
		SANITIZE=-fsanitize=thread
	@scripts/run-tests $(BUILD)-threads tests/e2e/steering.sh

# docs/safety.md explains the fuzzers and their variables.
.PHONY: fuzz fuzz-parsers
fuzz: ready
	@scripts/setup fuzz
	@$(MAKE) $(SUBMAKE_FLAGS) $(BUILD)/tests/bench-tables
	@BUILD=$(BUILD) PYTHONPATH=tests/bench python3 -B tests/fuzz/wrong_code.py

fuzz-parsers: ready
	@scripts/setup sanitize test
	@$(MAKE) $(SUBMAKE_FLAGS) $(BUILD)-fuzz/share $(BUILD)-fuzz/parsers BUILD=$(BUILD)-fuzz CC=clang-22 \
		CFLAGS='-O1 -g' SANITIZE='$(SANITIZERS) -fsanitize=fuzzer-no-link -fno-sanitize-recover=all'
	@BUILD=$(BUILD) tests/fuzz/parsers.sh $(BUILD)-fuzz/parsers

$(BUILD)/parsers: $(call objects,$(wildcard tests/fuzz/*.c)) $(LIBRARY)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -fsanitize=fuzzer $^ $(LIBS) -Wl,--wrap=process_run -o $@

lint:
	@scripts/setup run build lint
	@$(MAKE) $(SUBMAKE_FLAGS) lint-files

.PHONY: lint-files
lint-files:
	@scripts/lint -std=gnu23 $(WARNINGS) $(INCLUDES)

.PHONY: install uninstall deb check-fresh
install: ready
	scripts/install $(BUILD) "$(DESTDIR)$(PREFIX)"

uninstall:
	scripts/install --remove "$(DESTDIR)$(PREFIX)"

deb: ready
	@scripts/setup deb
	@scripts/make-deb $(BUILD) $(BUILD)

RELEASES ?= bookworm trixie
check-fresh:
	@scripts/setup fresh
	@scripts/check-fresh $(BUILD)/fresh $(RELEASES)

# docs/performance.md explains the benchmarks and their variables.
.PHONY: bench-ready bench bench-quick bench-forecasts bench-levers bench-paper bench-speed bench-scale bench-programs bench-explorer bench-cc
.PHONY: bench-soak bench-shards bench-latency
BENCH = @BUILD=$(BUILD) python3 -B tests/bench
bench-ready: ready
	@scripts/setup bench
	@$(MAKE) $(SUBMAKE_FLAGS) $(BUILD)/tests/bench-tables $(BUILD)/tests/store_events

$(BUILD)/tests/bench-%: $(BUILD)/obj/tests/bench/%.o $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

bench-quick: export PROGRAMS ?= cjson fec gsm lz4 stb-dxt zlib
bench-quick: export OBJECTIVES ?= balanced
bench-quick: export TIME ?= 20
bench bench-quick: bench-ready
	$(BENCH)/gain.py

.PHONY: bench-firmware bench-images
bench-firmware bench-images: bench-%: bench-ready
	@scripts/setup firmware
	$(BENCH)/$*.py

.PHONY: library
library: bench-ready $(BUILD)/tests/bench-mine
	$(BENCH)/library.py

.PHONY: library-gcc
library-gcc: bench-ready
	$(BENCH)/library_gcc.py

bench-forecasts bench-levers bench-paper bench-speed bench-scale bench-programs bench-explorer bench-cc bench-soak bench-shards bench-latency: bench-%: bench-ready
	$(BENCH)/$*.py

.PHONY: bench-predict model
bench-predict: bench-ready
	$(BENCH)/predict.py

# Rebuilds models/*.model from the training programs and firmware.
model: bench-ready
	@scripts/setup firmware
	$(BENCH)/model.py

format:
	git ls-files -co --exclude-standard '*.c' '*.cc' '*.h' | xargs clang-format-22 -i
	git ls-files -co --exclude-standard '*.py' | xargs black --quiet --line-length 100

clean:
	rm -rf $(BUILD) $(BUILD)-sanitize $(BUILD)-threads $(BUILD)-fuzz

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
