---
# Source: small/templates/wiki.yaml
apiVersion: apps/v1
kind: Deployment
metadata: {name: wiki}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: wiki}}
  template:
    metadata: {labels: {app: wiki}}
    spec:
      containers: [{name: wiki, image: wiki}]
---
# Source: small/templates/indexer.yaml
apiVersion: apps/v1
kind: Deployment
metadata: {name: indexer}
spec:
  replicas: 2
  selector: {matchLabels: {app: wiki, role: indexer}}
  template:
    metadata: {labels: {app: wiki, role: indexer}}
    spec:
      containers: [{name: indexer, image: indexer}]
---
# Source: small/templates/proxy.yaml
apiVersion: apps/v1
kind: Deployment
metadata: {name: proxy}
spec:
  selector: {matchLabels: {app: proxy}}
  template:
    metadata: {labels: {app: proxy}}
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: proxy}}}
      containers: [{name: proxy, image: proxy}]
---
# Source: small/templates/queue.yaml
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: queue}
spec:
  replicas: 3
  serviceName: queue
  selector: {matchLabels: {app: queue}}
  template:
    metadata: {labels: {app: queue}}
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: queue}}}
      containers: [{name: queue, image: queue}]
---
# Source: small/templates/edge.yaml
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: edge}
spec:
  selector: {matchLabels: {app: edge}}
  template:
    metadata: {labels: {app: edge}}
    spec:
      tolerations: [{operator: Exists}]
      containers: [{name: edge, image: edge}]
