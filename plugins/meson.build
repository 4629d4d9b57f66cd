# A cross build has OpenSSL's files and no pkg-config for them: see scripts/cross.
if meson.is_cross_build()
  openssl = [cpp.find_library('ssl'), cpp.find_library('crypto')]
else
  openssl = dependency('openssl', version: '>= 3.0')
endif

# Everything is built in this one folder, so that the build tree is laid out as an installation is.
plugin_dep = declare_dependency(include_directories: '.', dependencies: [cordon_dep, threads])
only_entry_points = '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map'
module_settings = {
  'name_prefix': '',
  'name_suffix': module_suffix,
  'link_args': runtime_link_args + (system == 'linux' ? [only_entry_points] : []),
  'gnu_symbol_visibility': 'inlineshidden',
  'install': true,
  'install_dir': plugin_folder,
}

shared_module(
  'cordon-tls', tls_sources,
  dependencies: [source_dep, openssl],
  kwargs: module_settings,
)

processes = static_library(
  'processes', system == 'windows' ? 'windows/job_process.cpp' : 'posix/child_process.cpp',
  dependencies: plugin_dep, gnu_symbol_visibility: 'inlineshidden',
)

# These three compile a policy on any system, and launch on their own.
backends = {
  'seatbelt': {'sources': ['seatbelt/backend.cpp', 'seatbelt/profile.cpp'], 'link_with': processes},
  'mxc': {'sources': ['mxc/backend.cpp', 'mxc/configuration.cpp'], 'link_with': processes},
  'appcontainer': {
    'sources': ['appcontainer/backend.cpp'] + (system == 'windows' ? ['appcontainer/container.cpp'] : []),
    'link_with': processes,
  },
}

if system == 'linux'
  linux_common = static_library(
    'linux-common', 'linux/common/channel.cpp', 'linux/common/orders.cpp', 'linux/common/sockets.cpp',
    dependencies: [plugin_dep, header_only['nlohmann_json']],
    gnu_symbol_visibility: 'inlineshidden',
  )
  launcher = static_library(
    'linux-launcher',
    'linux/launcher/cgroup.cpp', 'linux/launcher/file_plan.cpp', 'linux/launcher/linux_plan.cpp',
    'linux/launcher/namespace_dns.cpp', 'linux/launcher/network_bridge.cpp',
    'linux/launcher/starter.cpp', 'linux/launcher/warden_process.cpp',
    dependencies: plugin_dep,
    link_with: [linux_common, processes],
    gnu_symbol_visibility: 'inlineshidden',
  )
  backends += {
    'bubblewrap': {'sources': 'bubblewrap/backend.cpp', 'link_with': launcher},
    'landlock': {'sources': 'landlock/backend.cpp', 'link_with': launcher},
  }

  filter_generator = executable(
    'filter-generator', 'linux/warden/filter_generator.cpp',
    dependencies: [plugin_dep, dependency('libseccomp', version: '>= 2.5.3')],
  )
  # Static, because it starts in a sandbox whose policy need not let the system's libraries be read.
  executable(
    'cordon-warden',
    custom_target(output: 'seccomp_programs.hpp', command: filter_generator, capture: true),
    'linux/warden/broker.cpp', 'linux/warden/call.cpp', 'linux/warden/command_start.cpp',
    'linux/warden/landlock.cpp', 'linux/warden/main.cpp',
    'linux/warden/files/exec_calls.cpp', 'linux/warden/files/file_context.cpp',
    'linux/warden/files/git_rules.cpp', 'linux/warden/files/judge.cpp',
    'linux/warden/files/metadata_calls.cpp', 'linux/warden/files/name_calls.cpp',
    'linux/warden/files/open_calls.cpp', 'linux/warden/files/resolver.cpp',
    'linux/warden/net/servers.cpp', 'linux/warden/net/socket_calls.cpp',
    'linux/warden/net/socket_source.cpp',
    'linux/warden/process/keeper.cpp', 'linux/warden/process/process_calls.cpp',
    'linux/warden/process/supervisor.cpp', 'linux/warden/process/table.cpp',
    dependencies: plugin_dep,
    link_with: linux_common,
    link_args: is_sanitized ? [] : ['-static-pie', '-Wl,--gc-sections'],
    install: true,
    install_dir: plugin_folder,
  )
endif

foreach name, parts : backends
  shared_module(
    name, dependencies: [plugin_dep, header_only['nlohmann_json']], kwargs: module_settings + parts,
  )
  configure_file(
    input: name / 'manifest.toml',
    output: name + '.toml',
    configuration: {'suffix': module_suffix},
    install_dir: plugin_folder,
  )
endforeach
