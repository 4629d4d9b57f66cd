# The end-to-end tests run against an installation; scripts/test starts them.
catch2 = dependency('catch2-with-main', required: false)
catch2_main = []
if not catch2.found()
  catch2 = dependency('catch2', fallback: ['catch2', 'headers'])
  catch2_main = static_library(
    'catch2-main', 'unit/catch2_main.cpp', dependencies: catch2, override_options: 'optimization=0',
  )
endif

test(
  'unit',
  executable(
    'unit-tests',
    'unit/decide_test.cpp', 'unit/diff_test.cpp', 'unit/gateway_test.cpp',
    'unit/intersection_test.cpp', 'unit/language_test.cpp', 'unit/login_files_test.cpp', 'unit/pattern_test.cpp',
    dependencies: [program_dep, catch2],
    link_whole: catch2_main,
  ),
  timeout: 900,
)

# These bind policies to real folders, and ask the Linux kernel what it makes of them.
if system == 'linux'
  test(
    'host',
    executable(
      'host-tests',
      'unit/binder_test.cpp', 'unit/cgroup_test.cpp', 'unit/extension_test.cpp',
      'unit/file_plan_test.cpp', 'unit/judge_test.cpp', 'unit/trust_test.cpp',
      dependencies: [program_dep, plugin_dep, catch2],
      link_with: [launcher, warden],
      link_whole: catch2_main,
    ),
    timeout: 900,
  )
endif

foreach name, sources : {
  'policy': [], 'git_config': [], 'host_files': [], 'replies': [], 'wire': wire_parser_sources,
}
  if get_option('fuzzers')
    executable(
      'fuzz-' + name, 'fuzz' / name + '.cpp', sources,
      dependencies: program_dep, cpp_args: '-fsanitize=fuzzer', link_args: '-fsanitize=fuzzer',
    )
  else
    test(
      'fuzz-' + name,
      executable('fuzz-' + name, 'fuzz' / name + '.cpp', 'fuzz/replay_main.cpp', dependencies: program_dep),
      args: meson.current_source_dir() / 'fuzz/seeds' / name,
    )
  endif
endforeach

executable('bench-core', 'bench/core.cpp', dependencies: cordon_dep)

# The tests build these in their own ways. Here they meet the warnings and clang-tidy.
static_library(
  'checked',
  'bench/calls.c', 'plugins/unconfined.c', 'sanitizer_options.c',
  '../examples/library/list_grants.cpp', '../examples/oci-plugin/oci.cpp',
  c_args: '-DREPORTS=""',
  dependencies: [cordon_dep, header_only['nlohmann_json']],
  override_options: ['optimization=0', 'unity=off'],
)
