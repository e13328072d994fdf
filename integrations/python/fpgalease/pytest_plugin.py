# SPDX-License-Identifier: Apache-2.0
"""The `fpga` marker and fixture, which lease boards for the length of one test."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pytest

from . import Error, Lease, acquire

# The reasons which say that this machine does not have such boards, however long one waits.
NO_BOARD_FITS = {"not-installed", "disabled", "no-type", "no-board", "missing"}
TAG_LENGTH = 255


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("fpgalease")
    group.addoption("--fpga-missing", choices=["fail", "skip"], default="fail",
                    help="what becomes of a test that no board here fits (default: fail)")
    group.addoption("--fpga-wait", metavar="DURATION", default="1h",
                    help="how long a test queues for busy boards (default: 1h)")
    group.addoption("--fpga-tag", metavar="KEY=VALUE", action="append", default=[],
                    help="a tag for every lease, such as the commit; may be repeated")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "fpga(request, **arguments): lease boards for this test, as fpgalease.acquire()")


@pytest.fixture(autouse=True)
def _fpga_for_marked_test(request: pytest.FixtureRequest) -> None:
    if request.node.get_closest_marker("fpga"):
        request.getfixturevalue("fpga")


def _acquire_for(request: pytest.FixtureRequest) -> Lease:
    options = request.config.option
    marker = request.node.get_closest_marker("fpga") or pytest.mark.fpga.mark
    arguments: dict[str, Any] = {"wait": options.fpga_wait, **marker.kwargs}
    arguments["tags"] = {
        "test": request.node.nodeid.encode("unicode_escape").decode()[-TAG_LENGTH:],
        **dict(tag.partition("=")[::2] for tag in options.fpga_tag),
        **(arguments.get("tags") or {}),
    }
    try:
        return acquire(*marker.args, **arguments)
    except Error as error:
        message = f"fpgalease: {error}"
        if error.reason in NO_BOARD_FITS and options.fpga_missing == "skip":
            pytest.skip(message)
    pytest.fail(message, pytrace=False)


@pytest.fixture
def fpga(request: pytest.FixtureRequest) -> Iterator[Lease]:
    """A lease of the boards that the test's `fpga` marker asks for, or else of any one board."""
    with _acquire_for(request) as lease, pytest.MonkeyPatch.context() as patch:
        for name, value in lease.env.items():
            patch.setenv(name, value)
        yield lease
        # After the test, so that the report has the image that the test itself loaded.
        request.node.user_properties += [
            ("fpga_lease", lease.id),
            ("fpga_board", ",".join(it.name or it.id for it in lease.boards)),
            ("fpga_ip", ",".join(it.ip or "" for it in lease.boards)),
            ("fpga_sha256", ",".join(it.sha256 or "" for it in lease.boards)),
        ]
