// SPDX-License-Identifier: Apache-2.0

package main

import (
	"context"
	"os"
	"path/filepath"
	"testing"
)

func TestEachWayThatTheCommandFailsIsExplained(t *testing.T) {
	tool := fpgalease{path: filepath.Join(t.TempDir(), "fpgalease")}
	_, err := call[status](t.Context(), tool, "status")
	expectError(t, err, "no such file")
	for script, want := range map[string]string{
		`echo '{"error": {"reason": "no-image", "message": "no IP X"}}'; exit 69`: "no IP X (no-image)",
		`echo 'a library is missing' >&2; exit 127`:                               "a library is missing",
		`echo '{"boards": ['`: "JSON",
	} {
		expect(t, os.WriteFile(tool.path, []byte("#!/bin/sh\n"+script), 0o755), nil)
		_, err := call[status](t.Context(), tool, "status")
		expectError(t, err, want)
	}
}

func TestAReleaseOutlastsTheKubeletsCall(t *testing.T) {
	tool := fpgalease{path: filepath.Join(t.TempDir(), "fpgalease")}
	expect(t, os.WriteFile(tool.path, []byte("#!/bin/sh\necho {}"), 0o755), nil)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	expect(t, (&leases{tool: tool}).end(ctx, leaseSummary{Container: "k8s-uid-board"}), nil)
}
