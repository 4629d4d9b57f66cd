module_entries = []
foreach name : [
  'read-only', 'workspace-write', 'danger-full-access', 'hide-dotenv', 'gpu', 'github',
  'registries/npm', 'registries/pypi', 'registries/crates', 'registries/go', 'registries/maven',
  'auth/git', 'auth/gh', 'auth/gpg', 'auth/ssh', 'auth/npm', 'auth/pypi',
  'git/remotes', 'git/submodules', 'git/worktrees',
  'agents/shell', 'agents/claude', 'agents/copilot', 'agents/codex',
]
  module_entries += '{"' + name + '", R"cordon(' + fs.read(name + '.cordon') + ')cordon"},'
endforeach

agent_entries = []
foreach name : ['claude', 'copilot', 'codex']
  agent_entries += '{"' + name + '", R"toml(' + fs.read('agents' / name + '.toml') + ')toml"},'
endforeach

install_subdir('editors', install_dir: get_option('datadir') / 'cordon')
