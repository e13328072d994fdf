"""What `export` prints in cases that need no Hadoop."""

from xml.etree import ElementTree

ONE_BOARD = "[type.{}]\nplugin = sim\nallowed = 125:{}\n"


def test_boards_out_of_service_are_neither_counted_nor_published(node):
    node.configure().add_ip("GEMM")
    node.ok("pre-start", "--container", "c0", "--board", "122:0", "--ip", "GEMM")
    node.ok("post-complete", "--container", "c0")
    assert "fpga-ip-GEMM," in node.run("export", "yarn-attributes").stdout
    node.ok("drain", "122:0")
    attributes = node.run("export", "yarn-attributes").stdout
    assert attributes == "NODE_ATTRIBUTE:fpga-ip-LZO,STRING,true\n"
    xml = ElementTree.fromstring(node.run("export", "yarn-resources").stdout)
    assert {entry.findtext("name"): entry.findtext("value") for entry in xml} == {
        "yarn.resource-types": "yarn.io/fpga,yarn.io/fpga-DCP",
        "yarn.nodemanager.resource-type.yarn.io/fpga": "2",
        "yarn.nodemanager.resource-type.yarn.io/fpga-DCP": "1",
    }


def test_types_that_yarn_could_not_tell_apart_are_refused(node):
    node.configure(ONE_BOARD.format("A+", 0) + ONE_BOARD.format("a_", 1)).ok("bootstrap")
    assert "rename one" in node.fails("config", "export", "yarn-resources")["message"]
