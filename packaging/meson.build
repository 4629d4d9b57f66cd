import('pkgconfig').generate(
  name: 'cordon',
  description: 'The Cordon policy language and plugin interface (header-only)',
  extra_cflags: '-DFMT_HEADER_ONLY',
  variables: {'plugindir': '${prefix}' / plugin_folder},
  install_dir: get_option('datadir') / 'pkgconfig',
)
