# One values file for every chart that a platform team installs. See docs/policy.md.
#
#   helm reshape upgrade --install web ./chart -f policy.yaml
reshape:
  # A Deployment with one replica gets two, and with them a PodDisruptionBudget and anti-affinity.
  minReplicas: 2

  # For every pod, wherever the chart says nothing. docs/policy.md says which hooks and Jobs it reaches.
  podDefaults:
    spec:
      # A PriorityClass must exist: kubectl create priorityclass standard --value 1000
      priorityClassName: standard
      tolerations:
        - {key: example.com/dedicated, operator: Equal, value: apps, effect: NoSchedule}
      imagePullSecrets:
        - name: registry
      nodeSelector:
        kubernetes.io/os: linux
      containers:
        - name: "*"
          resources:
            requests: {cpu: 10m, memory: 32Mi}

  workloads:
    # Node agents outrank the pods that they serve. Most charts have none, hence optional.
    "DaemonSet/*":
      optional: true
      podDefaults:
        spec: {priorityClassName: node-agent}
