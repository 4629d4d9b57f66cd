project(
  'cordon', 'cpp', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 0.61.0',
  default_options: [
    'buildtype=release', 'optimization=2', 'warning_level=3',
    # Most of a file's cost is in the headers, so each target is compiled as one piece.
    'unity=on', 'unity_size=64',
    # Only private plugins go there, and Meson's guess varies with the tools that are installed.
    'libdir=lib',
  ],
)

fs = import('fs')
cpp = meson.get_compiler('cpp')
system = host_machine.system()
builds_program = get_option('program') and not meson.is_subproject()

# ---- The header-only library ----

# Only headers are taken from these. Linking their shared libraries would slow every launch.
header_only = {}
foreach name, header : {
  'pegtl': 'tao/pegtl.hpp',
  'fmt': 'fmt/format.h',
  'tomlplusplus': 'toml++/toml.h',
  'cli11': 'CLI/CLI.hpp',
  'nlohmann_json': 'nlohmann/json.hpp',
}
  if name not in ['pegtl', 'fmt'] and not builds_program
    continue
  endif
  found = cpp.has_header(header) and name not in get_option('force_fallback_for')
  header_only += {name: found ? declare_dependency() : subproject(name).get_variable('headers')}
endforeach

library_dep = declare_dependency(
  include_directories: 'include', dependencies: [header_only['pegtl'], header_only['fmt']],
)
cordon_dep = declare_dependency(compile_args: '-DFMT_HEADER_ONLY', dependencies: library_dep)
meson.override_dependency('cordon', cordon_dep)

plugin_folder = get_option('libdir') / 'cordon'
# The `..` steps that lead back to the prefix.
up_from = {}
foreach option : ['bindir', 'datadir']
  steps = []
  foreach name : get_option(option).split('/')
    steps += '..'
  endforeach
  up_from += {option: steps}
endforeach

if not meson.is_subproject()
  install_subdir('include/cordon', install_dir: get_option('includedir'))
  subdir('packaging')
endif

if not builds_program
  subdir_done()
endif

# ---- The program and its plugins ----

# The cross compilers are a release behind.
least_compiler = {'gcc': '16', 'clang': '22'}.get(cpp.get_id(), '0')
if cpp.version().version_compare('<' + least_compiler) and not meson.is_cross_build()
  error('Cordon needs GCC 16 or Clang 22, and this is @0@ @1@. Name another with CXX=.'.format(
    cpp.get_id(), cpp.version(),
  ))
endif

# Debian 12's Meson does not know these as `cpp_std` and `c_std`.
add_project_arguments('-std=c++23', language: 'cpp')
add_project_arguments('-std=c23', language: 'c')
add_project_arguments(
  cpp.get_supported_arguments(
    '-Wconversion', '-Wno-missing-field-initializers', '-ffunction-sections', '-fdata-sections',
    '-fstack-protector-strong',
    # A new effect or action must not compile until every switch says what it does with it.
    '-Werror=switch',
    # A target is compiled as one piece, and GCC then takes each source file for a header.
    '-Wno-subobject-linkage',
    # GCC reports these falsely, inside Asio and its own std::vector and std::optional.
    '-Wno-maybe-uninitialized', '-Wno-mismatched-new-delete', '-Wno-free-nonheap-object',
  ),
  language: 'cpp',
)

# Loading libstdc++ would add a millisecond to each of a run's processes.
is_sanitized = get_option('b_sanitize') != 'none'
runtime_link_args = []
if system == 'windows'
  runtime_link_args = ['-static', '-fstack-protector-strong']
elif system == 'linux' and not is_sanitized
  runtime_link_args = ['-static-libstdc++', '-static-libgcc', '-Wl,--gc-sections', '-Wl,-z,now']
endif
threads = dependency('threads')
if system == 'windows'
  add_project_arguments(
    '-D_WIN32_WINNT=0x0A00', '-DWIN32_LEAN_AND_MEAN', '-Wa,-mbig-obj', language: 'cpp',
  )
endif

hidden = {'gnu_symbol_visibility': 'inlineshidden'}

subdir('dsl')
subdir('platform')
subdir('src')
subdir('plugins')

# Built here, beside plugins/, which is how the program finds them before it is installed.
cordon = executable(
  'cordon', 'src/main.cpp',
  dependencies: program_dep,
  link_args: runtime_link_args,
  kwargs: hidden,
  install: true,
)

if not meson.is_cross_build()
  foreach kind, place : {
    'man': [get_option('mandir') / 'man1', 'cordon.1'],
    'bash': [get_option('datadir') / 'bash-completion/completions', 'cordon.bash'],
    'fish': [get_option('datadir') / 'fish/vendor_completions.d', 'cordon.fish'],
  }
    custom_target(
      command: [cordon, 'completions', kind], capture: true, output: place[1],
      install: true, install_dir: place[0],
    )
  endforeach
endif

documents = get_option('datadir') / 'doc/cordon'
install_data('README.md', 'CHANGELOG.md', 'CONTRIBUTING.md', 'SECURITY.md', 'LICENSE', install_dir: documents)
foreach folder : ['docs', 'examples']
  install_subdir(folder, install_dir: documents)
endforeach

if get_option('tests')
  subdir('tests')
endif
