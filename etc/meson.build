meson.add_install_script('install-sample', files('node-resource.ini'), config_dir)
subdir('completions')
