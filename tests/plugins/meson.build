foreach name, flag : {'unruly': '-DUNRULY', 'wrong-abi': '-DWRONG_ABI', 'no-symbol': '-DNO_SYMBOL',
                      'short-table': '-DSHORT_TABLE', 'wiping': '-DWIPING'}
  test_modules += {name: {'sources': files('unruly.c'), 'dependencies': [plugin_base],
                          'c_args': [flag]}}
endforeach

# The tests build these against the installed tree; here they meet the warnings and the linter.
examples = meson.project_source_root() / 'docs/examples'
test_modules += {'example-plugin': {'sources': files(examples / 'plugin.c'),
                                    'dependencies': [plugin_base]}}
test_programs += {'example-caller': {'sources': files(examples / 'caller.c'),
                                     'dependencies': [core]}}
