// SPDX-License-Identifier: Apache-2.0

package main

import (
	"context"
	"fmt"
	"log"
	"time"

	resourceapi "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
)

// podWaker returns a function that annotates a claim's pods. The kubelet tries a changed pod again
// at once, and any other only after a minute or more. The patch goes through the pod's status,
// since the right to do that cannot change what a pod runs, and a kubelet's identity has it.
func podWaker(api kubernetes.Interface) func(context.Context, *resourceapi.ResourceClaim) {
	return func(ctx context.Context, claim *resourceapi.ResourceClaim) {
		patch := fmt.Appendf(nil, `{"metadata": {"annotations": {"%s/woken": %q}}}`,
			driverName, time.Now().UTC().Format(time.RFC3339Nano))
		for _, pod := range podsOf(claim) {
			_, err := api.CoreV1().Pods(claim.Namespace).Patch(ctx, pod, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
			if err != nil && !apierrors.IsNotFound(err) {
				log.Printf("pod %s/%s must wait for the kubelet's next try: %v", claim.Namespace, pod, err)
			}
		}
	}
}
