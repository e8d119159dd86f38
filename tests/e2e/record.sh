#!/usr/bin/env bash
# init --build, a search, and the command that its summary prints give the measured image.
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

MACHINE='-mcpu=cortex-m3 -mthumb'

write_sources() {
  export CCACHE_DIR=$PWD/../ccache
  mkdir lib
  cat >main.c <<'END'
int sum_squares(int count);
volatile int result;
static void reset(void) { for (;;) result = sum_squares(result); }
__attribute__((used, section(".vectors"))) static void *const vectors[] = {(void *)0x20001000, reset};
END
  cat >lib/sum.c <<'END'
int sum_squares(int count) {
  int sum = 0;
  for (int i = 0; i < count; i++) sum += i * i;
  return sum;
}
END
  cat >link.ld <<'END'
MEMORY { flash : ORIGIN = 0, LENGTH = 1024  ram : ORIGIN = 0x20000000, LENGTH = 4K }
SECTIONS { .text : { KEEP(*(.vectors)) *(.text* .rodata*) } >flash .bss : { *(.bss*) } >ram }
END
  cat >lib/Makefile <<END
override CC = ccache arm-none-eabi-gcc
CFLAGS = $MACHINE -O0
libsum.a: sum.o
	arm-none-eabi-ar rcs \$@ \$^
END
}

# A sub-make with ccache and an archive, a host tool, response files, and a post-build step.
write_make_project() {
  write_sources
  echo 'int main(void) { return 0; }' >tool.c
  cat >Makefile <<END
override CC = arm-none-eabi-gcc
CFLAGS = $MACHINE -O0 '-DTEXT="a b"'
firmware.bin: firmware.elf tool
	./tool && arm-none-eabi-objcopy -O binary \$< \$@
tool: tool.c
	cc \$< -o \$@
%.elf: main.o lib/libsum.a
	echo main.o -Llib >objects.rsp && echo -T link.ld >linker.rsp
	\$(CC) $MACHINE -nostdlib @objects.rsp -Wl,@linker.rsp -lsum -o \$@
	rm objects.rsp linker.rsp
lib/libsum.a: FORCE
	\$(MAKE) -C lib
FORCE:
.PRECIOUS: %.o
clean:
	rm -f *.o *.elf lib/*.[oa]
END
}

# The library is an external project, whose stamp file keeps the build from remaking it.
write_cmake_project() {
  write_sources
  cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.25)
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER $(command -v arm-none-eabi-gcc))
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
project(firmware C)
include(ExternalProject)
ExternalProject_Add(sum SOURCE_DIR \${CMAKE_SOURCE_DIR}/lib BUILD_IN_SOURCE ON CONFIGURE_COMMAND ""
  BUILD_COMMAND make INSTALL_COMMAND "" BUILD_BYPRODUCTS \${CMAKE_SOURCE_DIR}/lib/libsum.a)
add_executable(firmware.elf main.c)
add_dependencies(firmware.elf sum)
target_compile_options(firmware.elf PRIVATE $MACHINE -O0)
target_link_options(firmware.elf PRIVATE $MACHINE -nostdlib -T\${CMAKE_SOURCE_DIR}/link.ld)
target_link_libraries(firmware.elf \${CMAKE_SOURCE_DIR}/lib/libsum.a)
add_custom_command(TARGET firmware.elf POST_BUILD
  COMMAND arm-none-eabi-objcopy -O binary firmware.elf ../firmware.bin)
END
}

# assert_three_commands_tune BUILD-COMMAND
assert_three_commands_tune() {
  phaseview init --build "$1" --generations 1 --jobs 1 --seed 1 >init.txt
  assert_contains init.txt "firmware.elf: 2 sources"
  assert_contains init.txt "Link-time optimization is on"
  cp firmware.bin plain.bin
  phaseview >summary.txt
  eval "$(sed -n 's/^Next: //p' summary.txt)" >build.txt
  assert_contains build.txt "byte for byte"
  phaseview export --elf measured.elf
  arm-none-eabi-objcopy -O binary measured.elf measured.bin
  cmp measured.bin firmware.bin
  (($(stat -c %s firmware.bin) < $(stat -c %s plain.bin))) || fail "the image did not shrink"
}

test_make_project() {
  mkdir "a b"
  cd "a b"
  write_make_project
  assert_three_commands_tune 'make -j2'

  echo '# reviewed' >>phaseview.recipe
  phaseview build --json >build.json
  assert_json build.json '.image_matches and (.recipe_matches | not)'
  assert_contains phaseview.recipe '# reviewed'
  echo 'syntax error' >>main.c
  assert_fails 1 "the build command exited with status 2" phaseview build
}

test_cmake_project_with_make() {
  write_cmake_project
  assert_three_commands_tune 'cmake -B build && cmake --build build'
}

test_cmake_project_with_ninja() {
  write_cmake_project
  CMAKE_NINJA_FORCE_RESPONSE_FILE=1 cmake -B build -G Ninja
  assert_three_commands_tune 'ninja -C build'
}

# One command compiles and links, through a link to ccache that only the build's PATH has.
test_script_without_objects() {
  write_sources
  mkdir bin
  ln -s "$(command -v ccache)" bin/arm-none-eabi-gcc
  cat >build.sh <<END
PATH=\$PWD/bin:\$PATH
arm-none-eabi-gcc $MACHINE -O0 -nostdlib -T link.ld main.c lib/sum.c -o firmware.elf
END
  phaseview init --build 'sh -e build.sh' --lto=false >init.txt
  assert_contains init.txt "firmware.elf: 2 sources"
  assert_contains phaseview.ini "link = arm-none-eabi-gcc "
}

test_incomplete_build_changes_no_file() {
  write_make_project
  printf '%s\n' '# mine' 'link = old' 'lto = false' >phaseview.ini
  echo '[]' >compile_commands.json
  phaseview init --build make
  assert_equal "$(head -2 phaseview.ini)" $'# mine\n#link = old'
  assert_lacks phaseview.ini 'lto = true'
  sha1sum phaseview.ini ./*.json >checksums.txt
  assert_fails 1 "compiled nothing" phaseview init --build make
  rm lib/sum.o
  assert_fails 1 "did not compile main.o" phaseview init --build make
  make clean
  assert_fails 1 "exited with status 3" phaseview init --build 'make && exit 3'
  assert_fails 1 "linked no ARM program" phaseview init --build 'make -B main.o tool'
  sha1sum -c checksums.txt

  make clean
  sed -i 's/LENGTH = 1024/LENGTH = 16/' link.ld
  phaseview init --build 'make -s' 2>stderr.txt
  assert_contains stderr.txt "firmware.elf does not fit its memory"
  assert_equal "$(grep '^build' phaseview.ini)" "build = make -s"
  assert_equal "$(cat compile_commands.json)" "[]"
}

test_several_images() {
  export XDG_CACHE_HOME=$PWD/../cache
  write_make_project
  printf 'app.elf: main.o lib/libsum.a\n\tarm-none-eabi-ld -T link.ld $^ -o $@\n' >>Makefile
  assert_fails 2 "2. boot.elf (2 sources)" phaseview init --build 'make app.elf boot.elf'
  assert_fails 2 "--image oot does not name" phaseview init --image oot
  phaseview init --image boot --json >init.json 2>stderr.txt
  assert_contains stderr.txt "app.elf links 2 of the same objects"
  assert_json init.json '.image == "boot.elf" and (.lto_obstacle | startswith("app.elf shares"))'
  assert_contains phaseview.ini "-o boot.elf"
  assert_fails 2 "give --build" phaseview init --image boot

  make clean
  rm phaseview.ini
  printf '%s\n' 3 1 | script -qec "phaseview init --build 'make app.elf boot.elf'" /dev/null
  assert_contains phaseview.ini "image = app.elf"
}

run_tests "$@"
