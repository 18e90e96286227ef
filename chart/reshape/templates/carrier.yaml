{{- /*
Helm gives a post-renderer no values, so they travel in this document, which the
filter removes. Without the filter, Helm stops at the unknown kind before it
applies anything, and prints the kind: that is why the kind is a message.
It must hold no comma, at which kustomize splits its record of a renamed object.
*/}}
{{- $values := dict }}
{{- with omit .Values "global" }}
{{- $_ := set $values "reshape" . }}
{{- end }}
{{- with get (.Values.global | default dict) "reshape" }}
{{- $_ := set $values "global" (dict "reshape" .) }}
{{- end }}
{{- if $values }}
apiVersion: helm-reshape/v1
kind: The reshape values need the helm-reshape post-renderer. Run helm reshape or pass --post-renderer
metadata:
  name: reshape-{{ .Template.BasePath | sha256sum | trunc 8 }}
path: {{ .Template.BasePath | quote }}
values: {{ $values | toJson | quote }}
{{- end }}
