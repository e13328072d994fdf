core_sources += files(
  'address.c', 'cache.c', 'catalog_add.c', 'catalog_list.c', 'catalog_prune.c', 'content.c',
  'credentials.c', 'digest.c', 'directory.c', 'download.c', 'eviction.c', 'flight.c', 'http.c',
  'http_options.c', 'http_reply.c', 'image.c', 'intake.c', 'libcurl.c', 'loader.c', 'local.c',
  'moment.c', 'open_as.c', 'other_sums.c', 'plugin_source.c', 'proof.c', 'record.c', 'remote.c',
  'retry.c', 'route.c', 'served.c', 'signature.c', 'stamp.c', 'sums.c', 'user_file.c', 'version.c',
  'workshop.c', 'writers.c',
)
# Only their headers: both are loaded at run time, on the paths that need them.
foreach library : [dependency('libcrypto', version: '>= 3.0'),
                   dependency('libcurl', version: '>= 7.75')]
  core_deps += library.partial_dependency(compile_args: true, includes: true)
endforeach
core_deps += [dependency('threads'), cc.find_library('dl', required: false)]
