"""Labels and annotations that mean something to Argo CD, Helm or kubectl."""

SECRET_TYPE = "argocd.argoproj.io/secret-type"
SYNC_OPTIONS = "argocd.argoproj.io/sync-options"
COMPARE_OPTIONS = "argocd.argoproj.io/compare-options"
TRACKING_ID = "argocd.argoproj.io/tracking-id"
HOOK = "argocd.argoproj.io/hook"
HELM_HOOK = "helm.sh/hook"
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"

# Helm's hooks, by the phase in which Argo CD runs them.
HELM_PHASES = {
    "pre-install": "PreSync",
    "pre-upgrade": "PreSync",
    "post-install": "PostSync",
    "post-upgrade": "PostSync",
    "pre-delete": "PreDelete",
    "post-delete": "PostDelete",
}
