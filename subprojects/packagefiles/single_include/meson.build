project('headers')
headers = declare_dependency(include_directories: include_directories('single_include', is_system: true))
