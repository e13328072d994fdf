# A plugin sees plugin.h and plugins/common, and nothing of src/.
plugin_base = declare_dependency(include_directories: public_include)
subdir('common')

# Each directory adds NAME: {'sources': [...], 'dependencies': [...]}.
plugins = {}
foreach name : ['sim', 'command', 'dfl', 'aocl', 'xrt', 'openfpgaloader', 'fpga-manager',
                'dfx-mgr', 'aws']
  subdir(name)
endforeach

foreach name, plugin : plugins
  shared_module(name, plugin['sources'],
    dependencies: [plugin_base] + plugin.get('dependencies', []),
    name_prefix: '',
    install: true,
    install_dir: plugin_dir,
  )
endforeach
