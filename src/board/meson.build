core_sources += files(
  'contents.c', 'jobs.c', 'jobs_prepare.c', 'jobs_record.c', 'jobs_scrub.c', 'openers.c',
)
