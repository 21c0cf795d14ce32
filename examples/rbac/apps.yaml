# For Argo CD's cluster. It serves `argoplan clusters export`, and tells which apps come and go.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: argoplan
  namespace: argocd
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: argoplan
  namespace: argocd
rules:
  - apiGroups: [argoproj.io]
    resources: [applications, applicationsets, appprojects]
    verbs: [list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [argocd-cm, argocd-cmd-params-cm]
    verbs: [list]
  # For Argo CD's version.
  - apiGroups: [apps]
    resources: [statefulsets, deployments]
    verbs: [list]
  # Clusters are Secrets, and RBAC cannot select by label: the account can read Argo CD's credentials.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: argoplan
  namespace: argocd
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: argoplan}
subjects:
  - {kind: ServiceAccount, name: argoplan, namespace: argocd}
