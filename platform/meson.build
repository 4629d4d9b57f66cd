platform_dep = declare_dependency(include_directories: '..', dependencies: [library_dep, threads])
if system != 'windows'
  platform_dep = declare_dependency(
    link_with: static_library(
      'platform', 'posix/child_process.cpp', dependencies: platform_dep, kwargs: hidden,
    ),
    dependencies: platform_dep,
  )
endif
