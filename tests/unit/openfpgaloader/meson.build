openfpgaloader_under_test = declare_dependency(
  sources: openfpgaloader_sources,
  dependencies: [fake_host, bitstreams],
)

unit_tests += {'openfpgaloader': {
  'sources': files('openfpgaloader_test.c'),
  'dependencies': [openfpgaloader_under_test],
}}
fuzzers += {
  'bitstream': {'sources': files('bitstream_fuzz.c'), 'dependencies': [fake_host, bitstreams]},
  'openfpgaloader-output': {
    'sources': files('output_fuzz.c'),
    'dependencies': [openfpgaloader_under_test],
  },
}
foreach name : ['ice40', 'pdi', 'efinix', 'svf', 'jedec']
  fuzzers += {'bitstream-' + name: {
    'sources': files('bitstream_fuzz.c'),
    'dependencies': [fake_host, bitstreams,
                     declare_dependency(compile_args: '-DPARSER=bitstream_parse_' + name)],
  }}
endforeach
foreach name : ['cable', 'settings']
  fuzzers += {'openfpgaloader-' + name: {
    'sources': files(name + '_fuzz.c'),
    'dependencies': [fuzz_files, openfpgaloader_under_test],
  }}
endforeach
