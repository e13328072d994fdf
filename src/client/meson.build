core_sources += files(
  'handle.c', 'proxy.c', 'request.c', 'result.c',
)
