# A cross build has OpenSSL's files and no pkg-config for them: see scripts/cross.
if meson.is_cross_build()
  openssl = [cpp.find_library('ssl'), cpp.find_library('crypto')]
else
  openssl = dependency('openssl', version: '>= 3.0')
endif

# Everything is built in this one folder, so that the build tree is laid out as an installation is.
plugin_dep = declare_dependency(include_directories: ['.', 'shared'], dependencies: platform_dep)
only_entry_points = '-Wl,--version-script=' + meson.current_source_dir() / 'shared/exports.map'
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
  link_with: formatting,
  kwargs: module_settings,
)

# These three compile a policy on any system, and launch on their own.
jobs = system == 'windows' ? ['shared/windows/job_process.cpp'] : []
containers = system == 'windows' ? ['appcontainer/container.cpp'] : []
backends = {
  'seatbelt': {'sources': ['seatbelt/backend.cpp', 'seatbelt/profile.cpp']},
  'mxc': {'sources': ['mxc/backend.cpp', 'mxc/configuration.cpp'] + jobs},
  'appcontainer': {'sources': ['appcontainer/backend.cpp'] + containers + jobs},
}

if system == 'linux'
  linux_common = static_library(
    'linux-common', 'shared/linux/common/link_ledger.cpp',
    'shared/linux/common/orders.cpp', 'shared/linux/common/sockets.cpp',
    dependencies: plugin_dep,
    kwargs: hidden,
  )
  launcher = static_library(
    'linux-launcher',
    'shared/linux/launcher/cgroup.cpp', 'shared/linux/launcher/cgroup_site.cpp',
    'shared/linux/launcher/file_plan.cpp', 'shared/linux/launcher/linux_plan.cpp',
    'shared/linux/launcher/command_report.cpp', 'shared/linux/launcher/live_warden.cpp',
    'shared/linux/launcher/footing.cpp', 'shared/linux/launcher/mount_plan.cpp',
    'shared/linux/launcher/namespace_dns.cpp', 'shared/linux/launcher/network_bridge.cpp',
    'shared/linux/launcher/starter.cpp', 'shared/linux/launcher/warden_process.cpp',
    dependencies: plugin_dep,
    link_with: linux_common,
    kwargs: hidden,
  )
  backends += {
    'namespaces': {
      'sources': [
        'namespaces/backend.cpp', 'namespaces/layer_merge.cpp', 'namespaces/layers.cpp',
        'namespaces/private_copies.cpp',
      ],
      'link_with': launcher,
    },
    'bubblewrap': {'sources': 'bubblewrap/backend.cpp', 'link_with': launcher},
    'landlock': {'sources': 'landlock/backend.cpp', 'link_with': launcher},
  }

  filter_generator = executable(
    'filter-generator', 'shared/linux/warden/filter_generator.cpp',
    dependencies: [plugin_dep, dependency('libseccomp', version: '>= 2.5.3')],
  )
  warden = static_library(
    'warden',
    custom_target(output: 'seccomp_programs.hpp', command: filter_generator, capture: true),
    'shared/linux/warden/broker.cpp',
    'shared/linux/warden/call.cpp',
    'shared/linux/warden/caller.cpp',
    'shared/linux/warden/command_start.cpp',
    'shared/linux/warden/filter.cpp',
    'shared/linux/warden/handovers.cpp',
    'shared/linux/warden/landlock.cpp',
    'shared/linux/warden/restarts.cpp',
    'shared/linux/warden/self_checks.cpp',
    'shared/linux/warden/streams.cpp',
    'shared/linux/warden/trial_launch.cpp',
    'shared/linux/warden/waits.cpp',
    'shared/linux/warden/workers.cpp',
    'shared/linux/warden/files/acting_as.cpp',
    'shared/linux/warden/files/ancestors.cpp',
    'shared/linux/warden/files/claims.cpp',
    'shared/linux/warden/files/drafts.cpp',
    'shared/linux/warden/files/exec_calls.cpp',
    'shared/linux/warden/files/hard_links.cpp',
    'shared/linux/warden/files/judge.cpp',
    'shared/linux/warden/files/link_guards.cpp',
    'shared/linux/warden/files/metadata_calls.cpp',
    'shared/linux/warden/files/name_calls.cpp',
    'shared/linux/warden/files/open_calls.cpp',
    'shared/linux/warden/files/private_copy.cpp',
    'shared/linux/warden/files/recording.cpp',
    'shared/linux/warden/files/resolver.cpp',
    'shared/linux/warden/files/rule_book.cpp',
    'shared/linux/warden/files/same_content.cpp',
    'shared/linux/warden/files/starting_folder.cpp',
    'shared/linux/warden/files/steps.cpp',
    'shared/linux/warden/git/earlier_files.cpp',
    'shared/linux/warden/git/git_commands.cpp',
    'shared/linux/warden/git/git_rules.cpp',
    'shared/linux/warden/git/harmless_settings.cpp',
    'shared/linux/warden/git/hook_files.cpp',
    'shared/linux/warden/git/put_back.cpp',
    'shared/linux/warden/git/repository_guards.cpp',
    'shared/linux/warden/git/submodules.cpp',
    'shared/linux/warden/git/whole_or_nothing.cpp',
    'shared/linux/warden/git/worktrees.cpp',
    'shared/linux/warden/live/commands.cpp',
    'shared/linux/warden/live/minder.cpp',
    'shared/linux/warden/live/requests.cpp',
    'shared/linux/warden/live/spawner.cpp',
    'shared/linux/warden/namespaces/detached_mounts.cpp',
    'shared/linux/warden/namespaces/entry.cpp',
    'shared/linux/warden/namespaces/new_root.cpp',
    'shared/linux/warden/net/datagram_sockets.cpp',
    'shared/linux/warden/net/loopback_udp.cpp',
    'shared/linux/warden/net/outgoing_message.cpp',
    'shared/linux/warden/net/servers.cpp',
    'shared/linux/warden/net/socket_calls.cpp',
    'shared/linux/warden/net/socket_source.cpp',
    'shared/linux/warden/net/udp_calls.cpp',
    'shared/linux/warden/net/unix_calls.cpp',
    'shared/linux/warden/process/keeper.cpp',
    'shared/linux/warden/process/process_calls.cpp',
    'shared/linux/warden/process/signal_hold.cpp',
    'shared/linux/warden/process/stopped_call.cpp',
    'shared/linux/warden/process/supervisor.cpp',
    'shared/linux/warden/process/system_v.cpp',
    'shared/linux/warden/process/table.cpp',
    'shared/linux/warden/process/tracer.cpp',
    dependencies: plugin_dep,
    link_with: linux_common,
    kwargs: hidden,
  )
  # A libstdc++ that was built for glibc before 2.34 asks for these weakly. A static link would
  # leave them out, and with them threads and locks.
  thread_functions = ['-Wl,-u,__pthread_key_create,-u,sched_yield']
  foreach name : [
    'create', 'detach', 'join', 'once', 'key_create', 'key_delete', 'getspecific', 'setspecific',
    'mutex_lock', 'mutex_unlock', 'rwlock_rdlock', 'rwlock_wrlock', 'rwlock_unlock',
    'cond_wait', 'cond_signal', 'cond_broadcast', 'cond_destroy',
  ]
    thread_functions += '-Wl,-u,pthread_' + name
  endforeach
  # Static, because it starts in a sandbox whose policy need not let the system's libraries be read.
  executable(
    'cordon-warden', 'shared/linux/warden/main.cpp',
    dependencies: plugin_dep,
    link_with: warden,
    link_args: is_sanitized ? [] : ['-static-pie', '-Wl,--gc-sections', thread_functions],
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
