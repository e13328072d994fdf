# Loads a board through a running hw_server: xsdb jtag-load.tcl URL BOARD IMAGE
# BOARD is a path that ends in the serial number of the board's JTAG cable.
lassign $argv url board image
if {[catch {
    connect -url $url
    targets -set -filter "jtag_cable_serial =~ \"[file tail $board]*\" && name =~ \"xc*\""
    fpga -file $image
} problem]} {
    puts stderr $problem
    exit 1
}
exit 0
