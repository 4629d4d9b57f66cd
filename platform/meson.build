platform_dep = declare_dependency(include_directories: '..', dependencies: [library_dep, threads])
if system != 'windows'
  # Static: the warden must be, and a shared library would slow every launch.
  utf8proc = cpp.find_library('utf8proc', static: system == 'linux' or not meson.is_cross_build())
  platform_dep = declare_dependency(
    link_with: static_library(
      'platform', 'posix/child_process.cpp', 'posix/name_rules.cpp', 'posix/remove_tree.cpp',
      'posix/same_names.cpp',
      system == 'linux' ? [
        'linux/channel.cpp', 'linux/undo/content.cpp', 'linux/undo/journal.cpp',
        'linux/undo/recorder.cpp',
      ] : [],
      dependencies: [platform_dep, utf8proc], kwargs: hidden,
    ),
    dependencies: [platform_dep, utf8proc],
  )
endif
