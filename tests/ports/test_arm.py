"""Cross builds for Arm, and their unit tests under qemu-user."""

import re

import pytest

# qemu-user has neither fsopen(2), with which these try devices, nor bpf(2).
NOT_EMULATED = "fence|guard"

SCRIPT = """
. scripts/lib.sh
meson env2mfile --debarch {architecture} --cross -o /tmp/cross.ini
[ -f build/cross/build.ninja ] || meson setup build/cross --cross-file /tmp/cross.ini \\
    --buildtype plain --prefix $TEST_PREFIX --libdir lib -Dtests=true -Dwerror=true
meson install -C build/cross --quiet

# The kernel is not told how to run Arm programs, so a script starts each one that we execute.
for program in $TEST_PREFIX/libexec/fpgalease/fpgalease-{{engine,fetch}}; do
    mv $program $program.arm
    printf '#!/bin/sh\\nexec /usr/bin/{qemu} %s "$@"\\n' $program.arm >$program
    chmod 755 $program
done

for program in $(find build/cross/tests -maxdepth 1 -type f -name 'unit-*' | grep -vE '{skip}'); do
    TEST_VIEW=v1 {qemu} $program || echo "FAILED $program"
done
"""


@pytest.mark.parametrize("architecture, qemu", [("arm64", "qemu-aarch64"), ("armhf", "qemu-arm")])
def test_the_build_and_the_unit_tests(inside, architecture, qemu):
    said = inside(architecture, SCRIPT.format(architecture=architecture, qemu=qemu,
                                              skip=NOT_EMULATED))
    assert "FAILED" not in said, said
    assert len(re.findall(r"^100%: Checks: [1-9]", said, re.MULTILINE)) >= 20
