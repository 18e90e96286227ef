{{- $v := .Values }}
{{- $perNode := eq $v.kind "DaemonSet" }}
{{- range $i, $app := $v.apps }}
{{- $name := $app }}
{{- $labels := dict "app" $app }}
{{- if $v.renamed }}
{{- $name = printf "%s-%s" $app (lower $v.kind) }}
{{- $_ := set $labels "mode" $v.kind }}
{{- end }}
---
apiVersion: apps/v1
kind: {{ $v.kind }}
metadata:
  name: {{ $name }}
spec:
  {{- if not (or $perNode $v.autoscaled $v.keda) }}
  replicas: {{ $v.replicas }}
  {{- end }}
  {{- with $v.maxUnavailable }}
  {{ if $perNode }}updateStrategy{{ else }}strategy{{ end }}: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: {{ . }}}}
  {{- end }}
  minReadySeconds: {{ $v.minReadySeconds }}
  selector:
    matchLabels: {{ toJson $labels }}
  template:
    metadata:
      labels: {{ toJson $labels }}
      {{- if $v.neverReady }}
      annotations: {never-ready: "true"}
      {{- end }}
    spec:
      nodeSelector: {{ $v.nodeSelector | default (dict "pool" $.Release.Namespace) | toJson }}
      {{- if $v.antiAffinity }}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: {{ $app }}}}}
      {{- end }}
      containers:
        - name: app
          image: {{ $v.image }}
          envFrom: [{configMapRef: {name: {{ $name }}}}]
          resources: {requests: {cpu: {{ $v.cpu }}}}
          ports: [{containerPort: 80 {{- if $v.hostPort }}, hostPort: {{ add 8000 $i }}{{ end }}}]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
{{- with $v.config }}
data: {{ toJson . }}
{{- end }}
{{- with $v.padding }}
binaryData: {padding: {{ randBytes (int .) }}}
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $app }}
spec:
  selector: {{ toJson $labels }}
  ports: [{port: 80}]
  {{- if and $v.local $perNode }}
  internalTrafficPolicy: Local
  {{- end }}
{{- if and $v.autoscaled (not $perNode) }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ $app }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: {{ $v.kind }}, name: {{ $name }}}
  minReplicas: {{ $v.replicas }}
  maxReplicas: 10
{{- end }}
{{- if and $v.keda (not $perNode) }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ $app }}
spec:
  scaleTargetRef: {kind: {{ $v.kind }}, name: {{ $name }}}
{{- end }}
{{- if and $v.budget (not $perNode) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $app }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: {{ $app }}}
{{- end }}
{{- end }}
