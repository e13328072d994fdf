executable('fpgalease-engine', 'detach.c', 'engine.c', 'serve.c',
  dependencies: core, install: true, install_dir: helper_dir)

# Where the group does not exist at install time the file stays root's, and only root can run it.
executable('fpgalease-helper', 'helper.c', 'serve.c',
  dependencies: core,
  link_args: cc.get_supported_link_arguments('-Wl,-z,relro,-z,now'),
  pie: true,
  install: true,
  install_dir: helper_dir,
  install_mode: ['rwsr-x---', 'root', 'fpgalease'],
)
