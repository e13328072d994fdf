command_template = declare_dependency(
  sources: files('template.c'), include_directories: include_directories('.'))
plugins += {'command': {
  'sources': files('command.c'), 'dependencies': [plugin_common, command_template],
}}
