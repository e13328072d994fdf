// SPDX-License-Identifier: Apache-2.0

package main

import (
	"context"
	"log"
	"path"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"
	"k8s.io/client-go/kubernetes"
	registration "k8s.io/kubelet/pkg/apis/pluginregistration/v1"
)

// upkeep does what no call of the kubelet asks for: `fpgalease bootstrap`, and the search for orphans.
type upkeep struct {
	*leases
	api        kubernetes.Interface
	registered chan struct{}
}

func newUpkeep(leases *leases, api kubernetes.Interface) *upkeep {
	return &upkeep{leases: leases, api: api, registered: make(chan struct{}, 1)}
}

// noticeRegistration sees every call from the kubelet. By the time that it registers the driver, it
// has made the cgroup of its pods, which only then can be guarded.
func (u *upkeep) noticeRegistration(ctx context.Context, request any, call *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	if call.FullMethod == registration.Registration_GetInfo_FullMethodName {
		select {
		case u.registered <- struct{}{}:
		default:
		}
	}
	return handle(ctx, request)
}

// run repeats the work every minute, so that the node needs no fpgalease.timer. Only a bootstrap
// notices that a free board has fallen ill or recovered, or that its last holder has gone.
func (u *upkeep) run(ctx context.Context) {
	minutes := time.Tick(time.Minute)
	reportIsDue := false
	for {
		if err := u.releaseOrphans(ctx, u.api); err != nil {
			log.Printf("cannot release the leases whose claim is gone: %v", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-u.registered:
			reportIsDue = true
		case <-minutes:
		}
		if _, err := call[status](ctx, u.tool, "bootstrap"); err != nil {
			log.Printf("bootstrap failed: %q", err)
		}
		if !reportIsDue {
			continue
		}
		if now, _ := call[status](ctx, u.tool, "status"); now.Enabled {
			log.Print(guardReport(now))
			reportIsDue = false
		}
	}
}

func guardReport(now status) string {
	const risk = "warning: a privileged pod without a claim can open the boards, unless this node's runtime is fpgalease-runtime: "
	isKubelets := func(cgroup string) bool { return strings.Contains(path.Base(cgroup), "kubepods") }
	switch {
	case now.Cgroup == "v1":
		return risk + "on cgroup v1 the kernel cannot guard the pods"
	case !slices.ContainsFunc(now.Guards, isKubelets):
		return risk + "the pods' cgroup has no guard, which needs Linux 6.1 and guard = auto; run fpgalease doctor"
	}
	return "the guard closes the boards to every pod without a claim"
}
