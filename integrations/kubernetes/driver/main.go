// SPDX-License-Identifier: Apache-2.0

// Command fpgalease-kubernetes is a Dynamic Resource Allocation driver. It offers a node's boards
// to the scheduler, and leases and programs those that a claim is given. It stores nothing:
// fpgalease's own store says who has which board.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/dynamic-resource-allocation/kubeletplugin"
)

const driverName = "fpgalease.io"

type options struct {
	node, kubeconfig, kubeletDir, cdiDir string
	tool                                 fpgalease
}

func parseFlags() options {
	var o options
	hostname, _ := os.Hostname()
	flag.StringVar(&o.node, "node", strings.ToLower(hostname), "this node's `name` in the cluster")
	flag.StringVar(&o.kubeconfig, "kubeconfig", "", "the `file` that says how to reach the API server; a pod needs none")
	flag.StringVar(&o.kubeletDir, "kubelet-dir", "/var/lib/kubelet", "the kubelet's root `directory`")
	flag.StringVar(&o.cdiDir, "cdi-dir", "/run/cdi", "a `directory` that the runtime reads CDI files from, and that a reboot empties")
	flag.StringVar(&o.tool.path, "fpgalease", "/usr/bin/fpgalease", "the command's `path` on the host")
	flag.BoolVar(&o.tool.enterHost, "enter-host", false, "run the command in the namespaces of process 1, as a pod must")
	flag.Parse()
	if flag.NArg() > 0 || !filepath.IsAbs(o.tool.path) {
		fmt.Fprintln(os.Stderr, "fpgalease-kubernetes takes only flags, and --fpgalease an absolute path; see --help")
		os.Exit(2)
	}
	return o
}

func connect(kubeconfig string) (kubernetes.Interface, error) {
	config, err := rest.InClusterConfig()
	if kubeconfig != "" {
		config, err = clientcmd.BuildConfigFromFlags("", kubeconfig)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot find the API server; outside a pod, give --kubeconfig: %w", err)
	}
	// The kubelet's own limits. At the default of 5 requests a second, a burst of pods would queue here.
	config.QPS, config.Burst = 50, 100
	return kubernetes.NewForConfig(config)
}

func run(ctx context.Context, o options) error {
	api, err := connect(o.kubeconfig)
	if err != nil {
		return err
	}
	socketDir := filepath.Join(o.kubeletDir, "plugins", driverName)
	registryDir := filepath.Join(o.kubeletDir, "plugins_registry")
	for _, dir := range []string{socketDir, registryDir, o.cdiDir} {
		if err := os.MkdirAll(dir, 0o750); err != nil {
			return err
		}
	}

	leases := &leases{tool: o.tool, cdi: cdiDir(o.cdiDir), node: o.node}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	upkeep := newUpkeep(leases, api)
	go upkeep.run(ctx)
	helper, err := kubeletplugin.Start(ctx, newPlugin(ctx, leases, podWaker(api), fail),
		kubeletplugin.DriverName(driverName),
		kubeletplugin.KubeClient(api),
		kubeletplugin.NodeName(o.node),
		kubeletplugin.PluginDataDirectoryPath(socketDir),
		kubeletplugin.RegistrarDirectoryPath(registryDir),
		kubeletplugin.GRPCInterceptor(upkeep.noticeRegistration),
		kubeletplugin.HealthService(false),
		// One claim's load must not hold up the node's other claims.
		kubeletplugin.Serialize(false))
	if err != nil {
		return err
	}
	defer helper.Stop()

	publisher := &publisher{tool: o.tool, api: api, node: o.node}
	fail(publisher.follow(ctx))
	return context.Cause(ctx)
}

func main() {
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	if err := run(ctx, parseFlags()); ctx.Err() == nil {
		log.Fatal(err)
	}
}
