# The chart's own switch.
kind: Deployment
# Each name is a workload and a Service.
apps: [web]
replicas: 3
minReadySeconds: 0
maxUnavailable: ""
image: app
# The default is the namespace's own nodes.
nodeSelector: {}
# The ConfigMap's data, and a number of bytes for it that do not compress.
config: {}
padding: 0
# What keeps two pods of an app from sharing a node. Each node has 64 CPUs.
hostPort: false
antiAffinity: false
cpu: 0
neverReady: false
autoscaled: false
keda: false
budget: false
# The Service of a DaemonSet is Local.
local: false
# The workload, its ConfigMap and a label in the Service's selector are named for the kind.
renamed: false
hooks: false
# The event, if any, of a hook that never ends.
endlessHook: ""
