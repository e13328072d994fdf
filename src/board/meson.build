core_sources += files(
  'contents.c', 'health.c', 'jobs.c', 'load.c', 'next_step.c', 'openers.c', 'scrub.c',
  'strikes.c',
)
