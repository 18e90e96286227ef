package cluster

import (
	"cmp"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

func TestChangesTemplate(t *testing.T) {
	container := func(fields string) string { return "containers: [{name: a, image: 'app:1', " + fields + "}]" }
	volume := func(source string) string { return "volumes: [{name: v, " + source + "}]" }
	plain, twice := container(""), container("env: [{name: A, value: '1'}, {name: B}, {name: A, value: '2'}], ports: [{containerPort: 53, protocol: UDP}, {containerPort: 53, protocol: TCP}]")
	// Each is a pod spec's fields. live is as stored unless it is given.
	for name, c := range map[string]struct {
		stored, wanted, live string
		changes              bool
	}{
		"the server's defaults":           {plain, plain, container("imagePullPolicy: IfNotPresent") + ", dnsPolicy: ClusterFirst, securityContext: {}", false},
		"defaults no longer spelt out":    {container("imagePullPolicy: IfNotPresent") + ", restartPolicy: Always, securityContext: {}, terminationGracePeriodSeconds: 30", plain, "", false},
		"a claim's default mode":          {volume("ephemeral: {volumeClaimTemplate: {spec: {volumeMode: Filesystem}}}"), volume("ephemeral: {volumeClaimTemplate: {spec: {}}}"), "", false},
		"a volume with no source":         {volume(""), volume(""), volume("emptyDir: {}"), false},
		"a quantity respelt":              {container("resources: {limits: {cpu: 500m, memory: 1Gi}}"), container("resources: {limits: {cpu: 0.5, memory: 1073741824}}"), "", false},
		"keys that come twice":            {twice, twice, "", false},
		"what another has added":          {plain, plain, container("env: [{name: A}]"), false},
		"an edit that is already live":    {plain, container("args: [x]"), container("args: [x]"), false},
		"an account that its alias keeps": {plain + ", serviceAccountName: s", plain, plain + ", serviceAccountName: s, serviceAccount: s", false},
		"a new image":                     {plain, "containers: [{name: a, image: 'app:2'}]", "", true},
		"an image set by hand":            {plain, plain, "containers: [{name: a, image: 'app:2'}]", true},
		"a pull policy dropped":           {container("imagePullPolicy: Always"), plain, "", true},
		"a sidecar of an init container":  {"initContainers: [{name: i}]", "initContainers: [{name: i, restartPolicy: Always}]", "", true},
		"a container's empty context":     {container("securityContext: {}"), plain, "", true},
		"a probe's grace period":          {container("livenessProbe: {}"), container("livenessProbe: {terminationGracePeriodSeconds: 30}"), "", true},
		"a driver's attribute":            {volume("csi: {driver: d, volumeAttributes: {a: b}}"), volume("csi: {driver: d, volumeAttributes: {a: b, path: /}}"), "", true},
	} {
		t.Run(name, func(t *testing.T) {
			template := func(spec string) *yamldoc.Node {
				var value any
				if err := yaml.Unmarshal([]byte("spec: {"+spec+"}"), &value); err != nil {
					t.Fatal(err)
				}
				return yamldoc.From(value)
			}
			changes, err := ChangesTemplate(template(c.stored), template(c.wanted), template(cmp.Or(c.live, c.stored)))
			if err != nil || changes != c.changes {
				t.Errorf("got %v, %v; want %v", changes, err, c.changes)
			}
		})
	}
}
