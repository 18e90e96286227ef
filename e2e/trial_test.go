//go:build e2e

package e2e

import (
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"text/template"
)

// A trial is a release and a cluster.
type trial struct {
	Workloads []trialWorkload
	Budgets   []trialBudget
	// TestPod and TestJob are the labels of the test hook.
	TestPod, TestJob string
	// Other is one more manifest.
	Other string
	// Settings is nil for a release that is installed as it is.
	Settings     []string
	Nodes, Zones int
	// The first Front nodes have the label tier=front, the last Tainted ones a taint, and each has that many GPUs.
	Front, Tainted, GPUs int
}

type trialWorkload struct {
	Name, Kind, Strategy string
	Replicas             int
	HostPort             bool
	// Avoids is a label that required anti-affinity selects, over the topology key AvoidKey.
	Avoids, AvoidKey string
	// Spread holds fields of a hard spread.
	Spread string
	// Seeks is a label that required affinity selects.
	Seeks string
	// MaxReplicas hands Replicas to an autoscaler, as its minimum.
	MaxReplicas int
	// Claim is the access mode of a claim whose volume is on the first node, unless it is ReadWriteMany.
	Claim                     string
	OnlyFront, Tolerates, GPU bool
	// CPU is a request, out of a node's 64.
	CPU        int
	NeverReady bool
}

type trialBudget struct{ Selects, Limit string }

const (
	byNode = "kubernetes.io/hostname"
	byZone = "topology.kubernetes.io/zone"
)

var trialTemplate = template.Must(template.New("").Parse(`
{{- range .Workloads }}
---
apiVersion: apps/v1
kind: {{ .Kind }}
metadata: {name: {{ .Name }}}
spec:
  {{ if and (ne .Kind "DaemonSet") (not .MaxReplicas) }}replicas: {{ .Replicas }}{{ end }}
  {{ .Strategy }}
  selector: {matchLabels: {app: {{ .Name }}}}
  template:
    metadata: {labels: {app: {{ .Name }}, release: trial}{{ if .NeverReady }}, annotations: {never-ready: ""}{{ end }}}
    spec:
      nodeSelector: { {{ with $.Pool }}pool: {{ . }}, {{ end }}{{ if .OnlyFront }}tier: front{{ end }} }
      {{ if .Tolerates }}tolerations: [{key: dedicated, operator: Exists}]{{ end }}
      {{ if .Claim }}volumes: [{name: data, persistentVolumeClaim: {claimName: {{ .Name }}}}]{{ end }}
      {{ if or .Seeks .Avoids }}affinity:{{ end }}
      {{- if .Seeks }}
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: { {{ .Seeks }} }}}
      {{- end }}
      {{- if .Avoids }}
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: {{ .AvoidKey }}, labelSelector: {matchLabels: { {{ .Avoids }} }}}
      {{- end }}
      {{- if .Spread }}
      topologySpreadConstraints:
        - {maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: {{ .Name }}}}, {{ .Spread }}}
      {{- end }}
      containers:
        - name: main
          image: "app:{{ $.Version }}"
          ports: [{containerPort: 80{{ if .HostPort }}, hostPort: 80{{ end }}}]
          resources: {limits: { {{ if .GPU }}example.com/gpu: 1, {{ end }}{{ with .CPU }}cpu: {{ . }}{{ end }} }}
{{- if .MaxReplicas }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: {{ .Name }}}
spec:
  minReplicas: {{ .Replicas }}
  maxReplicas: {{ .MaxReplicas }}
  scaleTargetRef: {apiVersion: apps/v1, kind: {{ .Kind }}, name: {{ .Name }}}
{{- end }}
{{- if .Claim }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: {{ .Name }}}
spec: {volumeName: {{ $.Pool }}-{{ .Name }}, accessModes: [{{ .Claim }}], resources: {requests: {storage: 1Gi}}}
{{- end }}
{{- end }}
{{- range $i, $_ := .Budgets }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: budget-{{ $i }}}
spec:
  selector: {matchLabels: { {{ .Selects }} }}
  {{ .Limit }}
{{- end }}
---
{{ .Other }}
---
{{- if .TestJob }}
apiVersion: batch/v1
kind: Job
metadata: {name: test, annotations: {helm.sh/hook: test}}
spec:
  template:
    metadata: {labels: { {{ .TestJob }}, role: test}}
    spec: {restartPolicy: Never, containers: [{name: test, image: test}]}
{{- else }}
apiVersion: v1
kind: Pod
metadata: {name: test, labels: { {{ or .TestPod "app: test" }}, role: test}, annotations: {helm.sh/hook: test}}
spec: {restartPolicy: Never, containers: [{name: test, image: test}]}
{{- end }}
`))

// manifests renders the release. Only the shared cluster needs the pool, which stands for all nodes.
func (tr trial) manifests(t *testing.T, pool string, version int) string {
	var text strings.Builder
	must(t, trialTemplate.Execute(&text, struct {
		trial
		Pool    string
		Version int
	}{tr, pool, version}))
	return text.String()
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func pickStrategy(random *rand.Rand, kind string) string {
	return pick(random, map[string][]string{
		"Deployment": {
			"", "", "strategy: {type: Recreate}", "strategy: {rollingUpdate: {maxUnavailable: 0}}",
			"strategy: {rollingUpdate: {maxUnavailable: 1}}", "strategy: {rollingUpdate: {maxUnavailable: 40%}}", "strategy: {rollingUpdate: {maxSurge: 0}}",
		},
		"StatefulSet": {"", "podManagementPolicy: Parallel", "updateStrategy: {type: OnDelete}"},
		"DaemonSet":   {"", "updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}"},
	}[kind]...)
}

// newTally returns a counter of outcomes, which the test logs at its end.
func newTally(t *testing.T, title string) (count func(outcome string)) {
	var mutex sync.Mutex
	tally := map[string]int{}
	t.Cleanup(func() { t.Logf("%s: %v", title, tally) })
	return func(outcome string) {
		mutex.Lock()
		defer mutex.Unlock()
		tally[outcome]++
	}
}
