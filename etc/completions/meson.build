foreach script : [['fpgalease.bash', 'fpgalease', 'bash-completion/completions'],
                  ['_fpgalease', '_fpgalease', 'zsh/site-functions']]
  custom_target(script[0], input: script[0], output: script[1], capture: true,
    command: from_table + [script[0]], depend_files: table_files,
    install: true, install_dir: get_option('datadir') / script[2])
endforeach
