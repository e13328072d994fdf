// SPDX-License-Identifier: Apache-2.0

package main

import (
	"context"
	"encoding/json"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	typedcore "k8s.io/client-go/kubernetes/typed/core/v1"
)

const ipLabelPrefix = "ip." + driverName + "/"

// labelsOf has a node label for each IP that a free board carries, if the IP's id can be a label.
func labelsOf(now status) map[string]string {
	labels := map[string]string{}
	for _, b := range offeredBoards(now) {
		if label := ipLabelPrefix + b.IP; b.Rank != nil && len(validation.IsQualifiedName(label)) == 0 {
			labels[label] = "true"
		}
	}
	return labels
}

// labelChanges is a merge patch of a node's labels that leaves those of other programs alone.
func labelChanges(present, wanted map[string]string) map[string]any {
	changes := map[string]any{}
	for label := range present {
		if strings.HasPrefix(label, ipLabelPrefix) && wanted[label] == "" {
			changes[label] = nil
		}
	}
	for label, value := range wanted {
		if present[label] != value {
			changes[label] = value
		}
	}
	return changes
}

func setLabels(ctx context.Context, nodes typedcore.NodeInterface, name string, wanted map[string]string) error {
	node, err := nodes.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	changes := labelChanges(node.Labels, wanted)
	if len(changes) == 0 {
		return nil
	}
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"labels": changes}})
	if err == nil {
		_, err = nodes.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	return err
}
