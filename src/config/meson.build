# Debian 12's iniparser has no pkg-config file.
iniparser = dependency('iniparser', method: 'pkg-config', required: false)
if not iniparser.found()
  iniparser = cc.find_library('iniparser')
endif
iniparser_options = configuration_data()
iniparser_options.set10('INIPARSER_IN_SUBDIR',
  cc.has_header('iniparser/iniparser.h', dependencies: iniparser))
iniparser_options.set10('INIPARSER_LOADS_STREAMS',
  cc.has_function('iniparser_load_file', dependencies: iniparser))
configure_file(output: 'iniparser_options.h', configuration: iniparser_options)

# So that `init --write` can tell the installed sample from a file that has been edited.
sample = import('fs').read(meson.project_source_root() / 'etc/node-resource.ini')
sample = sample.replace('\\', '\\\\').replace('"', '\\"').replace('\n', '\\n')
configure_file(output: 'sample.h', configuration: {'SAMPLE_TEXT': '"' + sample + '"'})

core_deps += iniparser
core_sources += files('allowed.c', 'board.c', 'config.c', 'decode.c', 'ini.c', 'keys.c', 'lines.c',
  'list.c', 'lookalike.c', 'place.c', 'repeats.c', 'syntax.c', 'table.c', 'value.c', 'write.c')
