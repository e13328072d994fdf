// SPDX-License-Identifier: Apache-2.0

package main

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestAPodUsesItsNamedGeneratedAndExtendedClaims(t *testing.T) {
	var pod corev1.Pod
	pod.Spec.ResourceClaims = []corev1.PodResourceClaim{
		{Name: "first", ResourceClaimName: new("named")},
		{Name: "second", ResourceClaimTemplateName: new("template")},
		{Name: "third", ResourceClaimTemplateName: new("not-made-yet")},
	}
	pod.Status.ResourceClaimStatuses = []corev1.PodResourceClaimStatus{{Name: "second", ResourceClaimName: new("generated")}}
	pod.Status.ExtendedResourceClaimStatus = &corev1.PodExtendedResourceClaimStatus{ResourceClaimName: "extended"}
	for claim, want := range map[string]bool{"named": true, "generated": true, "extended": true, "first": false, "template": false} {
		expect(t, uses(pod, claim), want)
	}
}
