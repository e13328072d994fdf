foreach name, flag : {'unruly': '-DUNRULY', 'wrong-abi': '-DWRONG_ABI', 'no-symbol': '-DNO_SYMBOL',
                      'short-table': '-DSHORT_TABLE'}
  test_modules += {name: {'sources': files('unruly.c'), 'dependencies': [plugin_base],
                          'c_args': [flag]}}
endforeach
