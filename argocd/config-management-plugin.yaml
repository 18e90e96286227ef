# The image holds this as Argo CD's plugin.yaml. It has no `discover`, so it renders only the Applications that name it.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: helm-reshape
spec:
  generate:
    command: [helm, reshape, argocd]
