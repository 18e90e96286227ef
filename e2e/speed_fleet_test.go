//go:build e2e

package e2e

import (
	"cmp"
	"strconv"
	"strings"
)

// fleet is many Deployments, each with a Service, a PDB and a test pod. In each text, @ stands for its number.
type fleet struct {
	// app is the label that all four go by. It is web@ if empty.
	app string
	// podField and serviceField are more of each spec, and extra is one more document.
	podField, serviceField, extra string
}

const fleetMember = `---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web@
spec:
  replicas: 3
  selector:
    matchLabels:
      app: APP
  template:
    metadata:
      labels:
        app: APP
        tier: front
        role: server
    spec:
      POD_FIELD
      containers:
        - name: web
          image: nginx:1.27
          ports:
            - name: http
              containerPort: 80
---
apiVersion: v1
kind: Service
metadata:
  name: web@
spec:
  SERVICE_FIELD
  selector:
    app: APP
  ports:
    - port: 80
      targetPort: http
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: web@
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app: APP
---
apiVersion: v1
kind: Pod
metadata:
  name: web@-test
  labels:
    app: APP
    tier: front
  annotations:
    helm.sh/hook: test
spec:
  restartPolicy: Never
  containers:
    - name: test
      image: busybox
      command: [wget, web@]
---
EXTRA
`

// affinityToFront is a required term that matches the whole fleet.
func affinityToFront(section, more string) string {
	return "affinity: {" + section + ": {requiredDuringSchedulingIgnoredDuringExecution: " +
		"[{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {tier: front}}" + more + "}]}}"
}

var (
	identicalLabels = fleet{app: "web"}
	sharedTerm      = fleet{podField: affinityToFront("podAntiAffinity", "")}
)

func (f fleet) manifests(size int) string {
	member := strings.NewReplacer("APP", cmp.Or(f.app, "web@"), "POD_FIELD", f.podField, "SERVICE_FIELD", f.serviceField, "EXTRA", f.extra).Replace(fleetMember)
	member = strings.TrimSuffix(member, "---\n\n")
	var all strings.Builder
	for i := range size {
		all.WriteString(strings.ReplaceAll(member, "@", strconv.Itoa(i)))
	}
	return all.String()
}
