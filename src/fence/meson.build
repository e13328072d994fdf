core_sources += files(
  'attach.c', 'denials.c', 'denials_foreign.c', 'device_set.c', 'fence.c', 'guard.c', 'probe.c',
  'program.c', 'rules.c', 'wildcard.c',
)
