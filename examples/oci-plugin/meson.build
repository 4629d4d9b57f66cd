# A backend that is built outside Cordon's tree, against the installed kit alone:
#   meson setup build && meson compile -C build
# Then name the build folder under `plugin-folders` in config.toml.
project('cordon-oci', 'cpp', default_options: ['cpp_std=c++20', 'warning_level=3'])

cordon = dependency('cordon')
plugin_folder = cordon.get_variable(pkgconfig: 'plugindir')

shared_module(
  'oci', 'oci.cpp',
  dependencies: [cordon, dependency('nlohmann_json')],
  name_prefix: '',
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: plugin_folder,
)
configure_file(input: 'oci.toml', output: 'oci.toml', copy: true, install_dir: plugin_folder)
