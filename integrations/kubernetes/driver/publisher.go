// SPDX-License-Identifier: Apache-2.0

package main

import (
	"context"
	"log"
	"maps"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/dynamic-resource-allocation/resourceslice"
)

const (
	retryDelay = 10 * time.Second
	// A kubelet that starts deletes the node's slices. This is how soon they are put back.
	restoreDelay = 3 * time.Second
	// How long a change of the node's labels may hold up the next change of its slices.
	labelTimeout = 5 * time.Second
)

// publisher keeps the node's ResourceSlices and labels in step with its boards.
type publisher struct {
	tool fpgalease
	api  kubernetes.Interface
	node string

	labels      map[string]string // as last set; nil if that is not known
	lastProblem string
}

// follow publishes each change until the context ends.
func (p *publisher) follow(ctx context.Context) error {
	now := p.ask(ctx)
	controller, err := resourceslice.StartController(ctx, resourceslice.Options{
		DriverName: driverName,
		KubeClient: p.api,
		Owner:      &resourceslice.Owner{APIVersion: "v1", Kind: "Node", Name: p.node},
		Resources:  resourcesOf(now, p.node),
		SyncDelay:  new(restoreDelay),
	})
	if err != nil {
		return err
	}
	defer controller.Stop()
	// The kubelet removes the slices of a driver that has gone, but nobody else would remove the labels.
	defer p.label(context.WithoutCancel(ctx), map[string]string{})

	for ctx.Err() == nil {
		controller.Update(resourcesOf(now, p.node))
		if isLabelled := p.label(ctx, labelsOf(now)); isLabelled && now.Revision != "" {
			now = p.ask(ctx, "--since="+now.Revision)
		} else {
			pause(ctx)
			now = p.ask(ctx)
		}
	}
	return nil
}

func pause(ctx context.Context) {
	select {
	case <-time.After(retryDelay):
	case <-ctx.Done():
	}
}

// ask runs `fpgalease status`. While that fails the node has no boards, because every claim would fail too.
func (p *publisher) ask(ctx context.Context, flags ...string) status {
	now, err := call[status](ctx, p.tool, append([]string{"status"}, flags...)...)
	problem := ""
	if err != nil {
		problem = err.Error()
	} else if !now.Enabled {
		problem = "node-resource.ini does not say enabled = true"
	}
	if problem != "" && problem != p.lastProblem && ctx.Err() == nil {
		log.Print("no board is on offer: ", problem)
	}
	p.lastProblem = problem
	return now
}

// label says whether the node now has these labels.
func (p *publisher) label(ctx context.Context, wanted map[string]string) bool {
	if p.labels != nil && maps.Equal(p.labels, wanted) {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, labelTimeout)
	defer cancel()
	p.labels = wanted
	if err := setLabels(ctx, p.api.CoreV1().Nodes(), p.node, wanted); err != nil {
		log.Printf("cannot label node %s: %v", p.node, err)
		p.labels = nil
	}
	return p.labels != nil
}
