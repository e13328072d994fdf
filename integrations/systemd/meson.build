executable('fpgalease-generator', 'generator.c', dependencies: core,
  c_args: '-DCOMMAND_PATH="@0@"'.format(prefix / get_option('bindir') / 'fpgalease'),
  install: true, install_dir: 'lib/systemd/system-generators')
