command_table = custom_target('commands.c', output: 'commands.c', capture: true,
  command: from_table + ['commands.c'], depend_files: table_files)

# All but main(), for the tests to link as well.
cli = declare_dependency(dependencies: core, link_with: static_library('cli',
  'arguments.c', 'call.c', command_table, 'countdown.c', 'help.c', 'messages.c', 'output.c',
  'progress.c', 'run.c', 'signals.c',
  'exports/cdi.c', 'exports/export.c', 'exports/slurm.c', 'exports/yarn.c',
  'reports/changes.c', 'reports/history.c', 'reports/metrics.c', 'reports/show.c', 'reports/spans.c', 'reports/status.c',
  'reports/timeline.c', 'reports/usage.c',
  'text/format.c', 'text/table.c',
  dependencies: core,
))
executable('fpgalease', 'main.c', dependencies: cli, install: true)

etc = meson.project_source_root() / 'etc'
data_dir = get_option('datadir')
# systemd and udev read PREFIX/lib, whatever libdir is.
foreach unit : ['fpgalease.service', 'fpgalease-guard@.service']
  configure_file(input: etc / 'systemd' / unit + '.in', output: unit,
    configuration: {'bindir': prefix / get_option('bindir'), 'config': config_dir / 'node-resource.ini'},
    install_dir: 'lib/systemd/system')
endforeach
install_data(etc / 'systemd/fpgalease.timer', install_dir: 'lib/systemd/system')
install_data(etc / 'udev/90-fpgalease.rules', install_dir: 'lib/udev/rules.d')
install_data(etc / 'prometheus/alerts.yml', install_dir: data_dir / 'fpgalease')
