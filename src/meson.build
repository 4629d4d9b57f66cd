module_suffix = system == 'windows' ? 'dll' : 'so'

generated = [
  configure_file(
    input: 'build_config.hpp.in',
    output: 'build_config.hpp',
    configuration: {
      'version': meson.project_version(),
      'version_numbers': meson.project_version().replace('.', ', '),
      'plugin_folder_from_program': '/'.join(up_from['bindir']) / plugin_folder,
      'tls_module_from_plugins': 'cordon-tls.' + module_suffix,
    },
  ),
  configure_file(
    input: 'layers/modules.cpp.in',
    output: 'modules.cpp',
    configuration: {'entries': '\n'.join(module_entries), 'agents': '\n'.join(agent_entries)},
  ),
]

cpp.has_header('boost/beast/version.hpp', required: true)
program_args = [
  '-DBOOST_DLL_USE_STD_FS', '-DBOOST_ASIO_NO_DEPRECATED', '-DTOML_HEADER_ONLY=0',
  '-DTOML_ENABLE_UNRELEASED_FEATURES=1', # TOML 1.1, in which Codex's settings may be written.
  '-DBOOST_ASIO_HAS_CO_AWAIT=1', '-DBOOST_ASIO_HAS_STD_COROUTINE=1',
]
system_libraries = [threads]
if system == 'windows'
  foreach name : ['ws2_32', 'mswsock', 'iphlpapi', 'bcrypt']
    system_libraries += cpp.find_library(name)
  endforeach
  os_sources = files(
    'os/windows/files.cpp', 'os/windows/process.cpp', 'os/windows/signals.cpp',
    'os/windows/system.cpp', 'os/windows/terminal.cpp',
  )
else
  system_libraries += cpp.find_library('dl', required: false)
  os_sources = files(
    'os/posix/files.cpp', 'os/posix/process.cpp', 'os/posix/signals.cpp', 'os/posix/system.cpp',
    'os/posix/terminal.cpp',
  )
endif

source_dep = declare_dependency(
  include_directories: '.',
  compile_args: program_args,
  dependencies: [
    platform_dep, system_libraries,
    header_only['tomlplusplus'], header_only['cli11'], header_only['nlohmann_json'],
  ],
)

# The parsers of what a command sends, which the fuzz targets build with their own flags.
wire_parser_sources = files('gateway/inspector.cpp', 'gateway/proxy_handshake.cpp')

# One library for each folder. Each uses only those before it.
folders = {
  'os': os_sources + files('os/conveyor.cpp', 'os/portable_files.cpp', 'os/shared_library.cpp'),
  'support': files('support/json.cpp', 'support/toml_file.cpp'),
  'host': files('host/host.cpp', 'host/resolution.cpp', 'host/settings.cpp', 'host/upstream.cpp', 'tls/loader.cpp'),
  'workspace': files(
    'workspace/git_layout.cpp', 'workspace/git_settings.cpp', 'workspace/places.cpp',
    'workspace/project.cpp', 'workspace/shell_line.cpp', 'workspace/storage.cpp',
    'workspace/tool_caches.cpp', 'workspace/toolchains.cpp',
  ),
  'layers': generated + files('layers/policy_server.cpp', 'layers/sources.cpp'),
  'binding': files('binding/binding.cpp', 'binding/builtin_rules.cpp', 'binding/path_binder.cpp'),
  'policy': files('policy/comparison.cpp', 'policy/effective_policy.cpp', 'policy/helpers.cpp'),
  'review': files('review/explanation.cpp', 'review/lints.cpp'),
  'trust': files('trust/record.cpp', 'trust/trust.cpp'),
  'secrets': files(
    'secrets/gpg_home.cpp', 'secrets/logins.cpp', 'secrets/secrets.cpp', 'secrets/values.cpp',
    'secrets/mirrors/cargo.cpp', 'secrets/mirrors/go.cpp', 'secrets/mirrors/gradle.cpp',
    'secrets/mirrors/maven.cpp', 'secrets/mirrors/mirrors.cpp', 'secrets/mirrors/node.cpp',
    'secrets/mirrors/python.cpp', 'secrets/mirrors/relay.cpp',
  ),
  'gateway': wire_parser_sources + files(
    'gateway/core.cpp', 'gateway/dialer.cpp', 'gateway/dns_server.cpp', 'gateway/gateway.cpp',
    'gateway/proxy_server.cpp', 'gateway/tunnel.cpp',
  ),
  'backends': files(
    'backends/backend.cpp', 'backends/catalogue.cpp', 'backends/request.cpp', 'backends/services.cpp',
  ),
  'undo': system != 'linux' ? files('undo/unsupported.cpp') : files(
    'undo/command_steps.cpp', 'undo/net_changes.cpp', 'undo/outside_edit.cpp', 'undo/plan.cpp',
    'undo/record.cpp', 'undo/restorer.cpp', 'undo/review.cpp', 'undo/take_back.cpp', 'undo/wording.cpp',
  ),
  'run': files(
    'run/account.cpp', 'run/advice.cpp', 'run/audit_log.cpp', 'run/backend_choice.cpp',
    'run/cache_variables.cpp', 'run/clues.cpp', 'run/harmless_refusals.cpp', 'run/summary.cpp',
    'run/used_caches.cpp',
    'run/consent.cpp', 'run/newer_policy.cpp', 'run/questions.cpp', 'run/refusals.cpp',
    'run/run.cpp', 'run/temp_folder.cpp', 'run/watchers.cpp',
  ),
  'session': system != 'linux' ? files('session/unsupported.cpp') : files(
    'session/agent_server.cpp', 'session/client.cpp', 'session/control.cpp', 'session/excess.cpp', 'session/folder.cpp',
    'session/inner_client.cpp', 'session/inner_server.cpp',
    'session/messages.cpp', 'session/narrowing.cpp', 'session/peer.cpp',
    'session/room.cpp', 'session/server.cpp', 'session/service.cpp', 'session/session.cpp',
    'session/terminal_relay.cpp',
  ),
  'authoring': files('authoring/language_service.cpp'),
  'verify': files(
    'verify/conformance.cpp', 'verify/policy_checks.cpp', 'verify/probe.cpp', 'verify/trial.cpp',
    'verify/witness.cpp',
  ),
  'agents': files(
    'agents/description.cpp', 'agents/documents.cpp', 'agents/grants.cpp', 'agents/history.cpp',
    'agents/home.cpp', 'agents/home_copy.cpp', 'agents/hook.cpp', 'agents/hook_settings.cpp',
    'agents/installation.cpp', 'agents/launch.cpp', 'agents/logins.cpp', 'agents/shell.cpp',
    'agents/status.cpp', 'agents/terms.cpp', 'agents/tool_call.cpp',
  ),
  'vendors': files(
    'vendors/anthropic.cpp', 'vendors/anthropic_reader.cpp', 'vendors/codex.cpp',
    'vendors/codex_reader.cpp', 'vendors/copilot.cpp', 'vendors/from_policy.cpp', 'vendors/keys.cpp', 'vendors/losses.cpp',
    'vendors/to_policy.cpp', 'vendors/values.cpp',
  ),
  'commands': files(
    'commands/agent.cpp', 'commands/check.cpp', 'commands/compile.cpp', 'commands/convert.cpp', 'commands/diff.cpp',
    'commands/explain.cpp', 'commands/fmt.cpp', 'commands/hook.cpp', 'commands/init.cpp',
    'commands/learn.cpp', 'commands/log.cpp', 'commands/lsp.cpp', 'commands/policy.cpp',
    'commands/run.cpp', 'commands/session.cpp', 'commands/status.cpp', 'commands/storage.cpp',
    'commands/trust.cpp', 'commands/undo.cpp', 'commands/verify.cpp', 'commands/watch.cpp',
  ),
  'cli': files('cli/command_line.cpp', 'cli/command_table.cpp', 'cli/manual.cpp'),
}
# On its own, so that no other file is compiled with fmt's definitions in sight.
formatting = static_library('formatting', 'support/format.cpp', dependencies: source_dep, kwargs: hidden)
libraries = [formatting]
foreach name, sources : folders
  libraries = [static_library(name, sources, dependencies: source_dep, kwargs: hidden)] + libraries
endforeach
program_dep = declare_dependency(link_with: libraries, dependencies: source_dep)

# It is installed with the plugins, so plugins/meson.build builds it.
tls_sources = files('tls/certificates.cpp', 'tls/exchange.cpp', 'tls/module.cpp')
