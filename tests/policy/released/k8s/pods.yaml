apiVersion: v1
kind: Pod
metadata: {name: cell, namespace: agents, labels: {sandpath-zone: sandbox}}
spec:
  containers: [{name: main, image: python}]
---
apiVersion: v1
kind: Pod
metadata: {name: ledger, namespace: prod}
spec:
  containers: [{name: main, image: postgres}]
