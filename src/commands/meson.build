core_sources += files(
  'bootstrap.c', 'describe.c', 'ip_catalog.c', 'ip_inspect.c', 'ip_prefetch.c', 'lease.c',
  'load_ahead.c', 'load_plan.c', 'operations.c', 'release.c', 'report.c', 'service.c', 'settings.c', 'spans.c', 'teardown.c',
  'check/check.c', 'check/fence.c', 'check/steps.c',
  'doctor/boards.c', 'doctor/doctor.c', 'doctor/exposure.c', 'doctor/fences.c',
  'doctor/findings.c', 'doctor/init.c', 'doctor/installation.c', 'doctor/plugins.c',
  'doctor/probe.c', 'doctor/repositories.c', 'doctor/store.c',
)
subdir('table')
