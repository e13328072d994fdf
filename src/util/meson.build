core_sources += files(
  'account.c', 'base.c', 'builder.c', 'duration.c', 'error.c', 'file.c', 'hardware.c', 'limits.c',
  'links.c', 'observer.c', 'process.c', 'suggest.c', 'tags.c', 'text.c', 'trust.c',
)
