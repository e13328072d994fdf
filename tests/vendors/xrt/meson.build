test_modules += {'xrt-driver': {
  'sources': files('driver.c'),
  'dependencies': [xrt_needs],
}}
