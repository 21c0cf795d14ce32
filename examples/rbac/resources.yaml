# For each cluster whose resources are compared. Narrow the wildcards to the kinds that your apps hold: a refused read
# names the kind that is missing. On a destination, bind whoever your context for it logs in as.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: argoplan
rules:
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: argoplan
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: argoplan}
subjects:
  - {kind: ServiceAccount, name: argoplan, namespace: argocd}
