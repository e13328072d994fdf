core_sources += files(
  'cache.c', 'digest.c', 'directory.c', 'encoding.c', 'eviction.c', 'flight.c', 'image.c',
  'intake.c', 'loader.c', 'local.c', 'open_as.c', 'proof.c', 'record.c', 'signature.c', 'stamp.c',
  'sums.c', 'user_file.c',
)
# Only their headers: both are loaded at run time, on the paths that need them.
foreach library : [dependency('libcrypto', version: '>= 3.0'),
                   dependency('libcurl', version: '>= 7.75')]
  core_deps += library.partial_dependency(compile_args: true, includes: true)
endforeach
core_deps += [dependency('threads'), cc.find_library('dl', required: false)]
