unit_tests += {'image': {'sources': files('image_test.c', 'fixture.c'), 'dependencies': [core]}}
