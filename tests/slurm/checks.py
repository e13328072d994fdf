"""What the tests of this suite ask of a node."""

from support.node import TWO_TYPES

BOARDS = ["120:0", "121:1", "122:0", "122:1"]
MCP = "--gres=fpga:MCP:1"
SHOW = ["sh", "-c", 'echo "$FPGALEASE_BOARDS $FPGALEASE_IP"']


def with_keys(keys):
    """The usual types, with more keys for MCP."""
    return TWO_TYPES.replace("[type.MCP]\n", f"[type.MCP]\n{keys}\n")


def opened_by(tenant, node):
    return [board for board in BOARDS if tenant.can_open(node.device(board))]


def events(node, name):
    return [event for event in node.ok("history")["events"] if event["event"] == name]


def is_clear(node):
    return not node.leases() and {board["state"] for board in node.boards().values()} == {"free"}
