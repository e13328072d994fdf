# The public functions.
core_sources += files('enter.c', 'handle.c', 'operations.c', 'proxy.c', 'request.c', 'result.c')
# The operations.
core_sources += files(
  'op_bootstrap.c', 'op_ip_catalog.c', 'op_ip_inspect.c', 'op_ip_prefetch.c', 'op_lease.c',
  'op_release.c', 'op_report.c', 'op_service.c',
)
# Their steps.
core_sources += files(
  'adopt.c', 'adopt_boards.c', 'builder.c', 'caller.c', 'contents.c', 'describe.c', 'explore.c',
  'fences.c', 'frozen.c', 'guards.c', 'jobs.c', 'jobs_prepare.c', 'jobs_record.c', 'jobs_scrub.c',
  'lifecycle.c', 'order.c', 'placement.c', 'prepare.c', 'queue.c', 'reconcile.c', 'release.c',
  'session.c', 'slots.c', 'start.c', 'supply.c', 'survey.c', 'target.c', 'turn.c', 'wanted.c',
  'idle.c', 'openers.c',
)
# doctor and init.
core_sources += files(
  'op_doctor.c', 'op_init.c', 'doctor/boards.c', 'doctor/exposure.c', 'doctor/fences.c',
  'doctor/findings.c', 'doctor/installation.c', 'doctor/plugins.c', 'doctor/probe.c',
  'doctor/repositories.c', 'doctor/store.c',
)
