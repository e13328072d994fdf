"""Makes .gbs files."""

import json
import struct
import uuid

SHELL = "9346116d-a52d-5ca8-b06a-a9a389ef7c8d"
OTHER_SHELL = "69528db6-eb31-577a-8c36-68f9faa081f6"


def accelerator_id(name):
    return str(uuid.uuid5(uuid.NAMESPACE_OID, name))


def bitstream(name, corrupt=False):
    """What card.py takes: the id that the design shows, then whether its CRC is wrong."""
    verdict = b"BAD " if corrupt else b"GOOD"
    return uuid.UUID(accelerator_id(name)).bytes + verdict + bytes(range(256))


def gbs(name, shell=SHELL, payload=None, clocks=None):
    image = {
        "magic-no": 488605312, "interface-uuid": shell,
        "accelerator-clusters": [{"name": name, "accelerator-type-uuid": accelerator_id(name)}],
    }
    if clocks:
        image["clock-frequency-high"], image["clock-frequency-low"] = clocks
    metadata = json.dumps({"version": 1, "afu-image": image}).encode()
    return (b"XeonFPGA\xb7GBSv001" + struct.pack("<I", len(metadata)) + metadata
            + (payload or bitstream(name)))
