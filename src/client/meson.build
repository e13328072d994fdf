core_sources += files(
  'engine.c', 'enter.c', 'handle.c', 'operation.c', 'request.c', 'result.c', '../fence/view.c',
)
