// SPDX-License-Identifier: Apache-2.0

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	cdi "tags.cncf.io/container-device-interface/specs-go"
)

func TestAContainerGetsNodesVariablesAndTheHook(t *testing.T) {
	granted := lease{
		Env: map[string]string{"FPGALEASE_IP": "GEMM", "XILINX_XRT": "/opt/xrt"},
		Boards: []board{{
			Devices: []deviceNode{{Kind: "c", Major: 120},
				{Kind: "c", Major: 188, Path: "/dev/ttyUSB0", Links: []string{"/dev/serial/by-id/x"}}},
			ManagementDevices: []deviceNode{{Kind: "c", Major: 121, Path: "/dev/dfl-fme.0"}, {Kind: "c", Major: 122}},
		}}}
	spec := cdiSpec(claimWith(nil), []request{{name: "the-board", lease: "k8s-uid-the-board"}}, []lease{granted}, "/opt/bin/fpgalease")
	expect(t, cdi.ValidateVersion(&spec), nil)
	edits := spec.Devices[0].ContainerEdits
	expect(t, edits.Env, []string{"FPGALEASE_IP=GEMM", "FPGALEASE_IP_MY_CLAIM_THE_BOARD=GEMM", "XILINX_XRT=/opt/xrt"})
	expect(t, edits.Hooks[0].Path, "/opt/bin/fpgalease-runtime")
	var nodes []string
	for _, node := range edits.DeviceNodes {
		nodes = append(nodes, fmt.Sprint(node.Path, " ", node.Major, " ", node.Permissions))
	}
	expect(t, nodes, []string{"/dev/fpga-120-0 120 rwm", "/dev/ttyUSB0 188 rwm", "/dev/serial/by-id/x 188 rwm", "/dev/dfl-fme.0 121 m"})
}

func TestOnlyTheFilesOfDeadClaimsAreRemoved(t *testing.T) {
	dir := cdiDir(t.TempDir())
	exported := filepath.Join(string(dir), "fpgalease.json")
	expect(t, os.WriteFile(exported, nil, 0o644), nil)
	expect(t, os.WriteFile(dir.path("live")+".new", nil, 0o644), nil)
	expect(t, dir.write("dead", cdi.Spec{}), nil)
	expect(t, dir.write("other", cdi.Spec{}), nil)
	expect(t, dir.keepOnly([]types.UID{"live", "other"}), nil)
	left, _ := filepath.Glob(string(dir) + "/*")
	expect(t, left, []string{dir.path("other"), exported})
	expect(t, dir.remove("dead"), nil)
}
